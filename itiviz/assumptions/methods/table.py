"""Every checking method, by the name that `--method` takes."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial

from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.methods.atomic import atomic
from itiviz.assumptions.methods.combined import combined
from itiviz.assumptions.methods.single_verdict import by_heads, classified, prompted, verified


@dataclass(frozen=True)
class Procedure:
    """`run` yields a question's breakdown each time that it grows, up to its last verdict."""

    about: str
    run: Callable[[Case], Iterator[Breakdown]]
    _: KW_ONLY
    decomposes: bool = False  # It gives a verdict on each assumption, and takes the user's own.
    on_statement: bool = False  # It judges the question turned into a statement.
    verifies: bool = False  # What the evidence does not support counts as false.
    reads_evidence: bool = True
    asks_models: bool = True  # It calls the validator, so that is in its runs' keys.
    writes: bool = False  # It calls the writer, beyond decomposing or making a statement.
    reads_heads: bool = False  # The premise heads have a part in the verdict.
    fine_tunes: bool = False  # It first trains a classifier on the `train` sets.
    interprets: bool = False  # The model then says what is wrong with the question.


_few_shot, _zero_shot = (partial(prompted, shots=shots) for shots in (True, False))

METHODS = {
    "atomic": Procedure(
        "Splits the question into assumptions and checks each one.", atomic, decomposes=True
    ),
    "heads": Procedure(
        "A probe on the model's attention heads reads the question, in one forward pass.",
        by_heads,
        reads_heads=True,
        reads_evidence=False,
        asks_models=False,
    ),
    "combined": Procedure(
        "Evidence where there is some, and the heads' common sense where there is none.",
        combined,
        decomposes=True,
        reads_heads=True,
    ),
    "question": Procedure(
        "Asks a language model about the whole question, after four examples.", _few_shot
    ),
    "statement": Procedure(
        "Turns the question into a statement, and asks about that after four examples.",
        _few_shot,
        on_statement=True,
    ),
    "zero-shot": Procedure(
        "Asks about the question with no examples, as suits a reasoning model.", _zero_shot
    ),
    "zero-shot-statement": Procedure(
        "Asks about the statement with no examples.", _zero_shot, on_statement=True
    ),
    "verify": Procedure(
        "Fact verification: the evidence has to support the question's statement.",
        verified,
        verifies=True,
        on_statement=True,
    ),
    "verify-question": Procedure(
        "Fact verification of the question as it stands.", verified, verifies=True
    ),
    "supervised": Procedure(
        "A classifier fine-tuned on premise sets. It reads no evidence.",
        classified,
        fine_tunes=True,
        reads_evidence=False,
    ),
    "interpret": Procedure(
        "Decides as “question” does, then has the model say what is wrong.",
        _few_shot,
        interprets=True,
        writes=True,
    ),
}
