"""The steps that a checking method is made of.

A method decides whether a question rests on a false assumption. Each row of `table.py` lists the
steps that its method takes. Other code asks `method.has_step(...)` to learn what to prepare, what
to show and which models a result depends on.
"""

from typing import Literal

Step = Literal[
    # Split the question into assumptions, each of which is judged true, false or unverified.
    "decompose",
    # Rewrite the question as one statement, and judge that in its place.
    "restate",
    # Search the sources for evidence.
    "retrieve",
    # Have the validator, a language or entailment model, judge the text.
    "validate",
    # Count whatever the evidence does not support as false, as fact verification does.
    "require_support",
    # Let a probe on a model's attention heads take part in the verdict.
    "read_heads",
    # Ask an encoder that is first fine-tuned on questions with and without false assumptions.
    "classify",
    # After the verdict, have the language model say what is wrong with the question.
    "interpret",
]
