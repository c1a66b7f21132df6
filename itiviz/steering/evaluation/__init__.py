"""Comparing a steered model with the plain one on held-out questions.

`protocol.py` holds the options, and `setup.py` draws the questions. `single.py` evaluates one
setting, `sweeps.py` scores many, `best.py` picks one of those, and
`comparisons.py` varies the method.
"""
