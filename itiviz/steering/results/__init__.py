"""The results of evaluating a steered model, which has vectors added to its attention heads.

This package defines their records, saves them, and turns them into sentences and tables.
"""
