"""The directions along which attention heads are steered, by adding a vector to their outputs.

`table.py` lists them by name. `vectors.py` has the form that they all take, and computes the vector
that is added.
"""
