"""Activations, probes, floors, directions, projections and the study that holds them."""
