"""What single attention heads do to the model's answer.

If a classifier can tell true from false by a head's output, that shows only that the head holds the
information, not that the model uses it. A head's effect is how much changing it changes the answer.
`estimates.py` estimates every head's effect, and `checks.py` tests that by really intervening.
"""
