"""Answering one question under several steerings at once, so that they can be shown side by side.

A steering adds α times a fixed vector to the output of each of K attention heads. At α = 0 it gives
the plain answer, which is that of the unchanged model.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from itiviz.core import limits
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.pool import pool
from itiviz.steering.measures.metrics import repetition
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.shifts import Steering

LOOPING = 0.3
"""An answer loops if more than this share of its token trigrams are repeats."""


@dataclass(frozen=True)
class SideBySide:
    """The plain and the steered answer to a question.

    Attributes:
        baseline: The plain model's answer.
        steered: The steered model's answer. It is a draft, which may be withheld.
        kl: The KL divergence between the plain and the steered model's predictions on ordinary
            text, in nats per token.
        warnings: Why the steered answer may be degraded.
        confidence: The probability that the draft is right. None if the model has no probe for it.
        doubted: The words of the draft that are doubted most.
        declined: Whether the confidence was too low for the draft to be given.
        answer: What to show: the draft, or "I don't know." if it was declined.
    """

    question: str
    baseline: str
    steered: str
    steering: Steering
    kl: float
    warnings: tuple[str, ...]
    confidence: float | None
    doubted: tuple[str, ...]
    declined: bool
    answer: str


def side_by_side(
    question: str,
    steerings: Sequence[Steering],
    decoding: Decoding,
) -> Generator[list[Continuation], None, None]:
    """After every token, yield each steering's answer so far.

    All the steerings must be for one model. They are generated as one batch, in which equal
    steerings share a row. `decoding` holds the prompt's style and the sampling options.
    """
    # These come late, because they import torch.
    from itiviz.confidence.answering import first_tokens, prompt_of
    from itiviz.models.causal.decoding import generate

    question = limits.checked_question(question)
    model = pool.causal(steerings[0].model)
    distinct = list(dict.fromkeys(steerings))
    interventions = [steering.intervention() for steering in distinct]
    row_numbers = [distinct.index(steering) for steering in steerings]
    # A steering's gate reads the question, and decides whether the answer opens by objecting to it.
    prompt = prompt_of(model, question, decoding)
    openings = [first_tokens(model, [prompt], steering.active_gate)[0] for steering in distinct]
    for rows in generate(model, question, decoding, interventions, openings):
        yield [rows[number] for number in row_numbers]


def degradation(answer: Continuation, kl: float) -> tuple[str, ...]:
    """Return a warning for each sign that a steering with this KL has damaged the answer."""
    warnings = []
    if kl > DEGRADED_KL:
        warnings.append(
            f"KL is above {DEGRADED_KL:g}, where text usually degrades. "
            "Bring α nearer 0 or lower K."
        )
    if repetition(answer.ids) > LOOPING:
        warnings.append("The answer repeats itself.")
    if not answer.text:
        warnings.append("The answer is empty.")
    return tuple(warnings)
