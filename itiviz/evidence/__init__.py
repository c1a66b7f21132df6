"""Finding the sentences that bear on a claim, in the user's documents or in Wikipedia.

`table.py` opens the sources by name, and `retrieval.py` has the steps of a search.
"""
