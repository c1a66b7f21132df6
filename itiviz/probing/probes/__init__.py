"""Fitting classifiers to heads' activations."""
