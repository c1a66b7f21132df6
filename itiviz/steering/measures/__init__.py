"""Figures of a steering or of the truth meter that rest on the model's own answers."""
