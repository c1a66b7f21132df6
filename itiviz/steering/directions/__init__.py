"""The directions along which attention heads are steered.

`table.py` lists them by name. `vectors.py` has the form that they all take, and the shift α·σ·d.
"""
