"""The scan: what a model answers to one question across the whole range of α, or of K.

- `stops` chooses the values that are tried.
- `openings` finds the word by which each answer is told from the others.
- `scanning` writes all the answers as one batch, and returns them with their probabilities.
- `strip` merges the neighbours that say the same.
"""
