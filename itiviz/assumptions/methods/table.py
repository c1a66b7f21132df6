"""Every way of checking a question for false assumptions, by the name that `--method` takes.

The command line, the app and the benchmark all read this table, so a new row is a new method
everywhere. A `Case` is one question with its settings, and a `Breakdown` is the result.

The steps are to "decompose" the question into assumptions or "restate" it as one statement, to
"retrieve" evidence, and to have a model "validate" the text as true or false. "require_support"
counts unsupported text as false. "read_heads" asks a probe on a model's attention heads, "classify"
asks a fine-tuned encoder, and "interpret" has a model say what is wrong. A premise set holds
questions labelled as having a false assumption or not.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.methods import single_verdict
from itiviz.assumptions.methods.atomic import atomic
from itiviz.assumptions.methods.combined import combined
from itiviz.assumptions.methods.steps import Step


@dataclass(frozen=True)
class MethodSpec:
    """What a method is, apart from the user's choice of models and settings.

    Attributes:
        description: One sentence for the user.
        run: Checks one question. It yields the result so far each time that it grows, until every
            assumption is judged.
        steps: The steps that `run` takes.
    """

    description: str
    run: Callable[[Case], Iterator[Breakdown]]
    steps: tuple[Step, ...]

    def has_step(self, step: Step) -> bool:
        return step in self.steps


METHODS = {
    "atomic": MethodSpec(
        "Splits the question into assumptions and checks each one.",
        atomic,
        steps=("decompose", "retrieve", "validate"),
    ),
    "heads": MethodSpec(
        "A probe on the model's attention heads reads the question, in one forward pass.",
        single_verdict.ask_heads,
        steps=("read_heads",),
    ),
    "combined": MethodSpec(
        "Evidence where there is some, and the heads' common sense where there is none.",
        combined,
        steps=("read_heads", "decompose", "retrieve", "validate"),
    ),
    "question": MethodSpec(
        "Asks a language model about the whole question, after four examples.",
        single_verdict.few_shot,
        steps=("retrieve", "validate"),
    ),
    "statement": MethodSpec(
        "Turns the question into a statement, and asks about that after four examples.",
        single_verdict.few_shot,
        steps=("restate", "retrieve", "validate"),
    ),
    "zero-shot": MethodSpec(
        "Asks about the question with no examples, as suits a reasoning model.",
        single_verdict.zero_shot,
        steps=("retrieve", "validate"),
    ),
    "zero-shot-statement": MethodSpec(
        "Asks about the statement with no examples.",
        single_verdict.zero_shot,
        steps=("restate", "retrieve", "validate"),
    ),
    "verify": MethodSpec(
        "Fact verification: the evidence has to support the question's statement.",
        single_verdict.verify_facts,
        steps=("restate", "retrieve", "validate", "require_support"),
    ),
    "verify-question": MethodSpec(
        "Fact verification of the question as it stands.",
        single_verdict.verify_facts,
        steps=("retrieve", "validate", "require_support"),
    ),
    "supervised": MethodSpec(
        "A classifier fine-tuned on premise sets. It reads no evidence.",
        single_verdict.ask_classifier,
        steps=("classify",),
    ),
    "interpret": MethodSpec(
        "Decides as “question” does, then has the model say what is wrong.",
        single_verdict.few_shot,
        steps=("retrieve", "validate", "interpret"),
    ),
}
