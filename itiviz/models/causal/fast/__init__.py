"""Faster ways to run the causal model. Tests hold each to a plain reference."""
