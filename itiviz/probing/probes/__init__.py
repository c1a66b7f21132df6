"""Probes: classifiers that tell true from false by the activations of attention heads.

`fitting.py` lists the steps of the method. `linear.py`, `kernel.py` and `joint.py` read several
heads together.
"""
