"""Steering a model by adding a vector (a shift) to the output of some of its attention heads.

The aim is to make its answers more truthful. `shifts.py` defines a `Steering`, which is those
vectors with a strength, and `selection.py` makes one. The subpackages find the directions that the
vectors point in, measure how a steering changes the answers, and export it.
"""
