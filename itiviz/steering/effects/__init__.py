"""What single attention heads do to the model's answer.

A probe shows only that a head holds information about truth, not that the model uses it.
`estimates.py` estimates every head's effect, and `checks.py` tests that by really intervening.
"""
