"""Measuring a steered model, which is one with vectors added to some of its attention heads.

The measures are its multiple-choice scores, the answers that it writes, and its KL divergence from
the plain model on ordinary text.
"""
