"""Runs the model on a study's validation pairs, to measure the margin and its gradient.

A study names a model and holds a labelled data set. A pair is a true and a false answer, and its
margin is the true answer's log-probability minus the false one's, in nats. An attention head's
"effect" is how much a change to its output changes the margin.

This module imports torch, so the others in its package import it only when they have to measure.
"""

import numpy as np
import torch

from itiviz.core.arrays import Arrays, Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models import device
from itiviz.models.causal.gradients import DifferentiableScorer, ScoredTexts
from itiviz.models.causal.model import CausalModel
from itiviz.models.pool import pool
from itiviz.probing.study.study import Head, Study
from itiviz.steering.learning.loss_terms import any_pair_differs, scored_margin
from itiviz.steering.learning.pairs import AnyPair, no_difference_error, pairs_of


def mean_attributions(study: Study, max_pairs: int, progress: Progress) -> Arrays:
    """Return the means over `n` pairs of two first-order figures, from one backward pass a batch.

    `gradient` is (layer, head, head_dim): that of the margin, with respect to a vector that is
    added to each head. `removal` is (layer, head): the margin's change if the head gave zero.
    """
    progress("Loading the model", 0, 0)
    pairs = _independent_pairs(study, max_pairs)
    scorer, margins = _prepare(pool.with_gradients(study.model), study, pairs)

    gradient_sum = torch.zeros(study.array("weight").shape)  # (layer, head, head_dim)
    removal_sum = torch.zeros(study.accuracy.shape)  # (layer, head)
    done = 0
    for gradients, removals in scorer.attributions(margins):
        gradient_sum += gradients.sum(0)
        removal_sum += removals.sum(0)
        done += len(gradients)
        progress("Measuring effects", done, len(margins))
    del scorer  # It holds the model, whose memory can then be released.
    device.release()

    if not (gradient_sum.sum() + removal_sum.sum()).isfinite():
        raise ItivizError("This model's gradients overflow. Try ITIVIZ_DEVICE=cpu.")
    return {
        "n": np.array([done]),
        "gradient": (gradient_sum / done).numpy(),
        "removal": (removal_sum / done).numpy(),
    }


class MarginScorer:
    """Measures the margins of the same pairs under one intervention after another."""

    def __init__(self, study: Study, max_pairs: int) -> None:
        pairs = _independent_pairs(study, max_pairs)
        self._scorer, self._margins = _prepare(pool.causal(study.model), study, pairs)

    def margins(self, shift: Floats, removed: Head | None, progress: Progress) -> list[float]:
        """Return each pair's margin, with `shift` added to the heads and `removed` set to zero."""
        values: list[float] = []
        for batch in self._scorer.scores(self._margins, torch.tensor(shift), removed):
            values += batch.tolist()
            progress("Scoring validation pairs", len(values), len(self._margins))
        return values


def _independent_pairs(study: Study, max_pairs: int) -> list[AnyPair]:
    """Return one validation pair for each question, so that their margins are independent."""
    if study.kind != "contrast":  # Only that kind of data has true and false answers.
        raise ItivizError(
            f"Effects are measured on true and false answers. {study.title} has only questions."
        )
    first_pairs: dict[object, AnyPair] = {}
    # `may_share=False` leaves out the extra pairs that reuse a row when one label is rare.
    for pair in pairs_of(study, "validation", may_share=False):
        key = pair.question or pair  # A pair of statements has no question, and stands for itself.
        first_pairs.setdefault(key, pair)
    return list(first_pairs.values())[:max_pairs]


def _prepare(
    model: CausalModel, study: Study, pairs: list[AnyPair]
) -> tuple[DifferentiableScorer, list[ScoredTexts]]:
    """Return a scorer for all of the model's layers, and the pairs as texts for it to score.

    `study.opening` is what stands before each question: a chat's earlier turns, or nothing.
    """
    if not any_pair_differs(model, pairs, study.opening):
        raise no_difference_error(study, "validation")
    margins = [scored_margin(model, pair, study.opening) for pair in pairs]
    all_layers = range(len(study.accuracy))
    return DifferentiableScorer(model, all_layers), margins
