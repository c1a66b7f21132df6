"""Writing our answer to a checked question, and checking the claims of other answers.

`answer.py` builds ours, which says only what the sources do. `claims.py` checks the others.
"""
