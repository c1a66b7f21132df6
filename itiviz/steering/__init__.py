"""Steering a model by adding a vector (a shift) to the output of some of its attention heads.

`shifts.py` defines a `Steering`, and `selection.py` makes one. The folders find directions to
steer along, measure what a steering does, and export it.
"""
