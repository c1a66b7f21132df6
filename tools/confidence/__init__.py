"""The training data of the built-in confidence and premise gate. See `tools/fit_confidence.py`."""
