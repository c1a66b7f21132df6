"""The learned direction: vectors that are added to heads, trained by gradients.

Start at `training.py`, which lists the steps of the method and the module for each.
"""
