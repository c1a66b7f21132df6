"""Answering one question under a whole range of steerings.

A *steering* pushes K attention heads with a strength α. Each one in the range is a *stop*.

1. Ask the steerings' *gate*, once, whether the answers toward true must open with an objection.
2. Write every stop's answer in one batch. Each is the answer that the stop would give alone.
3. Find each answer's *opening*, its text up to the first word of its own, such as "Saturn". The
   openings that end in one word make a *curve*: their probability at every stop.
4. Read the answers toward true for the *confidence* that they are right, as those can be withheld.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itiviz.confidence.scores import Score
from itiviz.confidence.words import stem
from itiviz.core import limits
from itiviz.core.errors import is_out_of_memory
from itiviz.core.progress import Progress, silent
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.models.pool import pool
from itiviz.steering import declining
from itiviz.steering.answers import first_tokens_of
from itiviz.steering.scan.openings import Opening, opening_of, unsettled
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.rivals import Rivals

MAX_CURVES = 6
_LOWEST_PEAK = 0.01  # A curve that never rises above this cannot be told from the axis.
_WORDS_IN_A_LABEL = 2


@dataclass(frozen=True)
class Stop:
    """One steering and its answer.

    Attributes:
        opening: The answer up to its key word, if it has one.
        score: The confidence in an answer toward true, if the model has one.
        must_object: Whether the gate made the answer open with an objection.
    """

    steering: Steering
    answer: Continuation
    opening: Opening | None
    score: Score | None
    must_object: bool

    def is_withheld(self, decline_below: float | None) -> bool:
        """Return whether the answer becomes "I don't know". None is the default threshold."""
        if self.score is None:
            return False
        if decline_below is None:
            return self.score.declined
        return replace(self.score, threshold=decline_below).declined


class Curve(NamedTuple):
    """The probability, at each stop, that the answer begins in one way.

    Attributes:
        label: The word in which that beginning ends, or all of it if it is short.
        stops: The indices of the stops whose own answer begins so.
    """

    label: str
    probabilities: tuple[float, ...]
    stops: tuple[int, ...]


@dataclass(frozen=True)
class Scan:
    """The stops in the order that was given, and the curves with most stops first."""

    question: str
    stops: tuple[Stop, ...]
    curves: tuple[Curve, ...]


def scan(
    question: str, steerings: Sequence[Steering], decoding: Decoding, progress: Progress = silent
) -> Scan:
    """Follow the module's four steps. All the steerings must be for one model."""
    # These come late, because they import torch.
    from itiviz.confidence.answering import prompt_of
    from itiviz.models.causal.rivals import generate_rivals

    question = limits.checked_question(question)
    model = pool.causal(steerings[0].model)
    first_tokens = first_tokens_of(model, question, steerings, decoding)
    interventions = [steering.intervention() for steering in steerings]
    to_follow = partial(unsettled, question)
    steps = generate_rivals(model, question, decoding, interventions, first_tokens, to_follow)
    try:
        for rivals in steps:
            progress("Answering", sum(answer.ended for answer in rivals.answers), len(steerings))
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise model.out_of_memory(prompt_of(model, question, decoding)) from error
        raise

    progress("Reading the answers", len(steerings), len(steerings))
    scores = _scores_toward_true(question, steerings, rivals.answers, decoding)
    stops = []
    for steering, answer, rule in zip(steerings, rivals.answers, first_tokens, strict=True):
        opening = opening_of(question, answer, rivals.answers)
        score = scores.get(answer.text) if steering.alpha > 0 else None
        stops.append(Stop(steering, answer, opening, score, bool(rule and rule.is_required)))
    return Scan(question, tuple(stops), _curves(stops, rivals))


def _scores_toward_true(
    question: str,
    steerings: Sequence[Steering],
    answers: Sequence[Continuation],
    decoding: Decoding,
) -> dict[str, Score]:
    """Read each different answer toward true once. Return the scores by the answers' texts."""
    drafts = []
    for steering, answer in zip(steerings, answers, strict=True):
        if steering.alpha > 0 and answer.text not in drafts:
            drafts.append(answer.text)
    hardest = max(steerings, key=lambda steering: steering.alpha)
    scores = declining.judge_all(question, drafts, hardest, decoding, decline_below=None)
    return {score.draft: score for score in scores}


def _curves(stops: Sequence[Stop], rivals: "Rivals") -> tuple[Curve, ...]:
    """Return a curve for each key word, summed over the openings that lead to it.

    Spellings of one word, such as "7" and "seven", share a curve.
    """
    by_key_word: dict[str, dict[int, Opening]] = defaultdict(dict)
    for index, stop in enumerate(stops):
        if stop.opening:
            by_key_word[stem(stop.opening.key_word)][index] = stop.opening
    curves = []
    for by_stop in by_key_word.values():
        openings = list(by_stop.values())
        beginnings = sorted({opening.ids for opening in openings})
        total = np.sum([rivals.probabilities_of(ids) for ids in beginnings], axis=0)
        if total.max() >= _LOWEST_PEAK:
            curves.append(Curve(_label(openings), tuple(total.tolist()), stops=tuple(by_stop)))
    curves.sort(key=lambda curve: (len(curve.stops), max(curve.probabilities)), reverse=True)
    return tuple(curves[:MAX_CURVES])


def _label(openings: Sequence[Opening]) -> str:
    """Return the key word, or the whole opening if it is a short one that all share."""
    first = openings[0]
    is_shared = all(opening.text == first.text for opening in openings)
    if is_shared and len(first.text.split()) <= _WORDS_IN_A_LABEL:
        return first.text
    return first.key_word
