"""Answers to one question at several strengths, generated side by side."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from itiviz.core import limits
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.pool import pool
from itiviz.steering.measures.metrics import repetition
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.shifts import Steering

LOOPING = 0.3


@dataclass(frozen=True)
class SideBySide:
    """The plain and the steered answer. `warnings` say why the steered one may be degraded."""

    question: str
    baseline: str
    steered: str
    steering: Steering
    kl: float
    warnings: tuple[str, ...]


def side_by_side(
    question: str,
    steerings: Sequence[Steering],
    decoding: Decoding,
) -> Generator[list[Continuation], None, None]:
    """Yield each steering's answer so far after every token. Equal shifts share one row."""
    from itiviz.models.causal.decoding import generate

    question = limits.checked_question(question)
    model, distinct = pool.causal(steerings[0].model), list(dict.fromkeys(steerings))
    for rows in generate(model, question, decoding, [each.intervention() for each in distinct]):
        yield [rows[distinct.index(steering)] for steering in steerings]


def degradation(answer: Continuation, kl: float) -> tuple[str, ...]:
    signs = {
        f"KL is above {DEGRADED_KL:g}, where text usually degrades. Bring α nearer 0 or lower K.": (
            kl > DEGRADED_KL
        ),
        "The answer repeats itself.": repetition(answer.ids) > LOOPING,
        "The answer is empty.": not answer.text,
    }
    return tuple(warning for warning, seen in signs.items() if seen)
