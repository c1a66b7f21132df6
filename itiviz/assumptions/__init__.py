"""The checker: it finds what a question takes for granted, tests each part, and answers.

Start with `pipeline.py`, which has the steps, and `breakdown.py`, which has the result.
"""
