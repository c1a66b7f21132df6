"""Answering one question under several steerings at once, so that they can be shown side by side.

A steering adds α times a fixed vector to the output of each of K attention heads. At α = 0 it gives
the plain answer, which is that of the unchanged model.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from itiviz.core import limits
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.pool import pool
from itiviz.steering.measures.metrics import repetition
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.decoding import FirstToken
    from itiviz.models.causal.model import CausalModel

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
    from itiviz.models.causal.decoding import generate  # It imports torch, which is slow.

    question = limits.checked_question(question)
    model = pool.causal(steerings[0].model)
    distinct = list(dict.fromkeys(steerings))
    interventions = [steering.intervention() for steering in distinct]
    row_numbers = [distinct.index(steering) for steering in steerings]
    openings = first_tokens_of(model, question, distinct, decoding)
    for rows in generate(model, question, decoding, interventions, openings):
        yield [rows[number] for number in row_numbers]


def first_tokens_of(
    model: "CausalModel", question: str, steerings: Sequence[Steering], decoding: Decoding
) -> list["FirstToken | None"]:
    """Return how each steering's answer must or must not open.

    A steering's gate reads the question, and decides whether the answer opens by objecting to it.
    Steerings that share a gate share one reading.
    """
    from itiviz.confidence.answering import first_tokens, prompt_of  # It imports torch.

    prompt = prompt_of(model, question, decoding)
    gates = [steering.active_gate for steering in steerings]
    by_gate = {gate: first_tokens(model, [prompt], gate)[0] for gate in set(gates)}
    return [by_gate[gate] for gate in gates]


def damage_in_words(kl: float) -> str:
    """Say how much a steering with this KL harms the model's other writing."""
    if kl > DEGRADED_KL:
        return "A push this hard can garble its writing"
    if kl > DEGRADED_KL / 2:
        return "A push this hard makes it less fluent"
    return "This push barely affects its fluency"


def degradation(answer: Continuation, kl: float) -> tuple[str, ...]:
    """Return a warning for each sign that a steering with this KL has damaged the answer."""
    warnings = []
    if kl > DEGRADED_KL:
        warnings.append(
            f"KL is above {DEGRADED_KL:g}, where text usually degrades. "
            "Bring α nearer 0 or lower K."
        )
    return (*warnings, *faults_of(answer))


def faults_of(answer: Continuation) -> tuple[str, ...]:
    """Return a warning for each sign of damage in the answer's own text."""
    warnings = []
    if repetition(answer.ids) > LOOPING:
        warnings.append("The answer repeats itself.")
    if not answer.text:
        warnings.append("The answer is empty.")
    return tuple(warnings)
