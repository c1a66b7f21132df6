"""From a statement and its evidence to a verdict, with a calibrated probability.

`verdicts.py` judges one statement, by default with `verifier.py`. `decision.py` joins those
verdicts with the verifier's reading of the whole question.
"""
