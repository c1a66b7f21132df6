"""From a statement and its evidence to a verdict, with a calibrated probability.

`verdicts.py` is the way in. `signals.py` measures features, and `decision.py` weighs them.
"""
