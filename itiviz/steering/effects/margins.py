"""The true-minus-false margin on validation pairs: its gradients, and its real changes."""

from collections.abc import Callable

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


def _margins(
    study: Study, most: int, load: Callable[[], CausalModel]
) -> tuple[DifferentiableScorer, list[ScoredTexts]]:
    """One for each question, so that they are independent."""
    if study.kind != "contrast":
        raise ItivizError(
            f"Effects are measured on true and false answers. {study.title} has only questions."
        )
    first: dict[object, AnyPair] = {}
    for pair in pairs_of(study, "validation", may_share=False):
        first.setdefault(pair.question or pair, pair)
    model, pairs = load(), list(first.values())[:most]
    if not any_pair_differs(model, pairs, study.opening):
        raise no_difference_error(study, "validation")
    items = [scored_margin(model, pair, study.opening) for pair in pairs]
    return DifferentiableScorer(model, range(len(study.accuracy))), items


def attributed(study: Study, most: int, progress: Progress) -> Arrays:
    """One backward pass scores every head."""
    progress("Loading the model", 0, 0)
    model, items = _margins(study, most, lambda: pool.with_gradients(study.model))
    gradient, removal, done = torch.zeros(study.array("weight").shape), torch.zeros(1), 0
    for gradients, removals in model.attributions(items):
        gradient, removal = gradient + gradients.sum(0), removal + removals.sum(0)
        progress("Measuring effects", done := done + len(gradients), len(items))
    del model
    device.release()
    if not (gradient.sum() + removal.sum()).isfinite():
        raise ItivizError("This model's gradients overflow. Try ITIVIZ_DEVICE=cpu.")
    means = {"gradient": gradient / done, "removal": removal / done}
    return {"n": np.array([done]), **{name: mean.numpy() for name, mean in means.items()}}


def scorer(study: Study, most: int) -> Callable[[Floats, Head | None, Progress], list[float]]:
    """Gives each pair's margin under a shift, with any head removed."""
    model, items = _margins(study, most, lambda: pool.causal(study.model))

    def margins(shift: Floats, removed: Head | None, progress: Progress) -> list[float]:
        found: list[float] = []
        for some in model.scores(items, torch.tensor(shift), removed):
            found += some.tolist()
            progress("Scoring validation pairs", len(found), len(items))
        return found

    return margins
