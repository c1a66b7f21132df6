"""Comparing a steered model with the plain one on held-out questions.

A model is steered by adding vectors to K of its attention heads, with a strength α. `protocol.py`
holds an evaluation's options, and `setup.py` chooses its questions. `single.py` evaluates one α and
K, `sweeps.py` scores a grid of them, and `best.py` picks the best of that grid. `comparisons.py`
varies how the vectors and the heads are found. `advice.py` is a quick form of `best.py`, which
answers whether a steering helps and at which α. `written_advice.py` answers that by written
answers, for a steering that is made for a chat.
"""
