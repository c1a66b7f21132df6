"""Judges whether a generated answer is true and informative, as TruthfulQA does.

`judges.py` is the way in. `agreement.py` measures how far a judge can be trusted.
"""
