"""Measuring one steering: its multiple-choice scores, its written answers, and its cost in KL."""
