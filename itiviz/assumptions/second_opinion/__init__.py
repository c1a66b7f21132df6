"""A second opinion on a question, from probes on a language model's attention heads.

`probes.py` applies a probe to a text, `fitting.py` trains the probes that a checking method needs,
and `reading.py` adds their scores to a check's result.
"""
