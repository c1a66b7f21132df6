"""Trains offsets: vectors that are added to attention heads' outputs, to change a model's answers.

Start at `training.py`, which lists the steps of the method and the module for each.
"""
