"""The paper's comparisons: directions, ways of selecting, and amounts of training data."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import silent, within
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.probing.probes.geometry import unit
from itiviz.probing.study import refits
from itiviz.probing.study.splits import shrunk_split
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, DirectionName, is_trained
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.evaluation.outcomes import contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.reranking import reranked
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.evaluation.single import matched_in_kl, on_fit, on_parts
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Comparison, Variant
from itiviz.steering.results.saved import Request
from itiviz.steering.selection import select, with_direction
from itiviz.steering.setting import Selection
from itiviz.steering.shifts import Steering

Subject = Literal["directions", "selection", "data"]
_Row = tuple[str, list[Steering], dict[str, Any]]
"""A row's name, its steering on each part, and any further keys of the row."""

SHARES = (0.03, 0.1, 0.3, 1.0)
_SELECTION_NAMES: dict[Selection, str] = {
    "all": "All heads",
    "points": "Point-wise",
    "heads": "Head-wise",
}


def _request(steering: Steering, subject: Subject, protocol: Protocol) -> Request[Comparison]:
    varied = {"directions": [*DIRECTIONS], "selection": ["points"], "data": []}[subject]
    moved = reranked(
        steering.require_study(), protocol, [steering.setting, Axes()]
    )  # Rows may vary K.
    asked = steering.setting.identity, subject, replace(protocol, control=False), *moved
    return Request(
        Comparison,
        steering.require_study(),
        asked,
        [steering.direction, steering.selection, *varied],
    )


def known_comparison(steering: Steering, subject: Subject, protocol: Protocol) -> Comparison | None:
    return _request(steering, subject, protocol).known()


def check_comparison(subject: Subject, alpha: float | None) -> None:
    limits.check_choice("comparison", subject, get_args(Subject))
    if alpha == 0:
        raise ItivizError("At α = 0 there is nothing to compare.")


def run_comparison(setup: Setup, steering: Steering, subject: Subject) -> Comparison:
    """Every variant is set to the KL of `steering`, since the same α would not be a fair test."""
    base = on_parts(setup, steering)
    plain = on_test(setup, [each.at(0) for each in base], "Plain", judged=True)
    variants = {"directions": _directions, "selection": _selections, "data": _amounts}[subject]
    rows = []
    for name, each, extra in variants(setup, base):
        matched = [matched_in_kl(setup, *pair, name) for pair in zip(each, base, strict=True)]
        figures = replace(contrast(plain, on_test(setup, matched, name, judged=True)), baseline={})
        settings = [one.setting for one in matched]
        rows.append(Variant(name=name, settings=settings, **extra, **vars(figures)))
    rising = [row.name for row in rows if conclusions.sign(row.change["mc2"]) == "rises"]
    request, n = _request(steering, subject, setup.protocol), len(plain.values["mc2"])
    shown = f"MC2 is shown to rise with {'; '.join(rising) or 'none of these'}"
    result = Comparison(
        subject=subject,
        settings=[each.setting for each in base],
        protocol=request.protocol.conditions,
        judge=judge_record(setup.protocol.judge),
        n=n,
        baseline=plain.means,
        rows=rows,
        reading=conclusions.too_few(n) or f"On {n:,} test questions, {shown}.",
        warnings=conclusions.of_variants(rows),
    )
    return setup.save(request, result)


def _directions(setup: Setup, base: list[Steering]) -> Iterator[_Row]:
    """One that needs training takes part where it has had it."""
    for name, direction in reversed(DIRECTIONS.items()):
        if all(direction.is_ready(each.require_study()) for each in base):
            yield direction.title, [_along(setup, each, name) for each in base], {}


def _along(setup: Setup, steering: Steering, direction: DirectionName) -> Steering:
    """A trained direction ranks heads in its own way, so each side keeps its default heads."""
    if direction == steering.direction:
        return steering
    if is_trained(direction) or is_trained(steering.direction):
        return select(steering.require_study(), None, direction, "heads", setup.progress)
    vectors = DIRECTIONS[direction].vectors(steering.require_study(), setup.progress)
    return with_direction(steering, direction, vectors)


def _selections(setup: Setup, base: list[Steering]) -> Iterator[_Row]:
    for selection, name in _SELECTION_NAMES.items():
        name = "Picked heads" if selection == "heads" and base[0].is_picked else name
        yield name, [_selected(setup, each, selection) for each in base], {}


def _selected(setup: Setup, steering: Steering, selection: Selection) -> Steering:
    if selection == steering.selection:
        return steering
    k = None if steering.selection == "all" else steering.k
    return select(steering.require_study(), k, steering.direction, selection, setup.progress)


def _amounts(setup: Setup, base: list[Steering]) -> Iterator[_Row]:
    for share in SHARES:
        if not all(_has_both_labels(each.require_study(), share) for each in base):
            continue
        name = f"{share:.0%} of the data"
        progress = within(setup.progress, name)
        fits = [
            each.require_study()
            if share == 1
            else refits.with_less_data(each.require_study(), share, progress)
            for each in base
        ]
        steerings = [on_fit(setup, *pair, name) for pair in zip(base, fits, strict=True)]
        extra = {
            "fitted_on": round(np.mean([len(set(f.dataset.groups[f.split.seen])) for f in fits])),
            "accuracy": _best_head_accuracy(fits),
            "cosine": float(np.mean(list(map(_cosine, base, steerings)))),
        }
        yield name, steerings, extra


def _has_both_labels(study: Study, share: float) -> bool:
    try:
        shrunk_split(study.dataset, study.split, share)
    except ItivizError:
        return False
    return True


def _best_head_accuracy(fits: list[Study]) -> Estimate:
    """On test rows, of the head that each fit ranks first."""
    right, groups = [], []
    for fit in fits:
        says_true, test = fit.logits(fit.best_head) > 0, fit.split.test
        right.append((says_true == fit.dataset.truth)[test])
        groups.append(fit.dataset.groups[test])
    return bootstrap_mean(np.concatenate(right), np.concatenate(groups))


def _cosine(steering: Steering, refitted: Steering) -> float:
    """Between the refit's direction and that from all the data, over the steered heads."""
    direction, sign = DIRECTIONS[steering.direction], math.copysign(1, steering.alpha)
    whole = unit(direction.vectors(steering.require_study(), silent).shift(sign))
    part = unit(direction.vectors(refitted.require_study(), silent).shift(sign))
    return float(np.mean([whole[head] @ part[head] for head in steering.heads]))
