"""The three comparisons of the Inference-Time Intervention paper (Li et al. 2023).

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. It
comes from a *study*: the linear probes and vectors fitted to one model on one data set. Each
comparison starts from one steering, and varies one thing, its *subject*:

- "directions": the method that finds the vectors.
- "selection": whether all heads, single coordinates ("points") or the top K heads are pushed.
- "data": how much of the training data the probes and vectors are fitted on.

The same α would not be a fair test, as it moves the model further in some variants than in others.
So each variant gets the α at which its KL divergence from the plain model equals the steering's.

With cross-validation the study is fitted once for each fold, and those *fits* are `setup.fits`.
Without it there is one fit. Throughout, `base` lists the starting steering as made from each fit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import prefix_stages, silent
from itiviz.core.stats import Estimate, bootstrap_mean
from itiviz.migration.rankings import reranked
from itiviz.probing.probes.geometry import unit
from itiviz.probing.study import refits
from itiviz.probing.study.splits import shrunk_split
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS, DirectionName, is_trained
from itiviz.steering.evaluation.controls import matched_in_kl
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.evaluation.single import on_fit, on_parts
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Comparison, Variant
from itiviz.steering.results.saved import Request
from itiviz.steering.selection import select, with_direction
from itiviz.steering.setting import Selection
from itiviz.steering.shifts import Steering

Subject = Literal["directions", "selection", "data"]

SHARES = (0.03, 0.1, 0.3, 1.0)  # The shares of the training data that "data" tries.
_SELECTION_NAMES: dict[Selection, str] = {
    "all": "All heads",
    "points": "Point-wise",
    "heads": "Head-wise",
}


@dataclass(frozen=True)
class _Candidate:
    """A variant before it is scored, with a steering for each fold.

    The last three fields are only for the subject "data". They are the number of questions that it
    was fitted on, its best probe's test accuracy, and its vectors' cosine with those from all data.
    """

    name: str
    steerings: list[Steering]
    fitted_on: int | None = None
    accuracy: Estimate | None = None
    cosine: float | None = None


def _request(steering: Steering, subject: Subject, protocol: Protocol) -> Request[Comparison]:
    """Describe this comparison, for looking up or saving its result."""
    study = steering.require_study()
    # The methods that the variants use. If one of them changes, so does the result's key.
    varied = {"directions": [*DIRECTIONS], "selection": ["points"], "data": []}[subject]
    # This marks the key if an earlier release ranked other heads first. A variant may have another
    # K, so the empty `Axes()` has the whole ranking checked.
    rank_mark = reranked(study, protocol, [steering.setting, Axes()])
    # A comparison scores no baselines, so the option `control` must not affect its key.
    key_parts = steering.setting.identity, subject, replace(protocol, control=False), *rank_mark
    return Request(Comparison, study, key_parts, [steering.direction, steering.selection, *varied])


def known_comparison(steering: Steering, subject: Subject, protocol: Protocol) -> Comparison | None:
    """Return the saved result of this comparison, if there is one."""
    return _request(steering, subject, protocol).known()


def check_comparison(subject: Subject, alpha: float | None, *, has_study: bool = True) -> None:
    limits.check_choice("comparison", subject, get_args(Subject))
    if not has_study:
        raise ItivizError(
            "A comparison makes other steerings from the study. A steering file has no study."
        )
    if alpha == 0:
        raise ItivizError("At α = 0 there is nothing to compare.")


def run_comparison(setup: Setup, steering: Steering, subject: Subject) -> Comparison:
    """Score every variant on the test questions, and save the result with the study."""
    base = on_parts(setup, steering)
    # `at(0)` sets α to 0. With `judged`, answers are also written and graded, if a grader was
    # chosen.
    plain = on_test(setup, [steering.at(0) for steering in base], "Plain", judged=True)
    vary = {"directions": _directions, "selection": _selections, "data": _amounts}[subject]
    rows = [_score(setup, candidate, base, plain) for candidate in vary(setup, base)]

    request = _request(steering, subject, setup.protocol)
    n = len(plain.values["mc2"])  # Every metric has one value for each test question.
    result = Comparison(
        subject=subject,
        settings=[steering.setting for steering in base],
        protocol=request.protocol.conditions,
        poles=setup.poles,
        judge=judge_record(setup.protocol.judge),
        n=n,
        baseline=plain.means,
        rows=rows,
        reading=conclusions.of_comparison(rows, n, setup.poles),
        warnings=[*conclusions.of_variants(rows), *setup.warnings],
    )
    return setup.save(request, result)


def _score(
    setup: Setup, candidate: _Candidate, base: list[Steering], plain: Observation
) -> Variant:
    """Give a variant the same KL as `base`, and compare its test scores with the plain model's."""
    matched = [
        matched_in_kl(setup, steering, reference, candidate.name)
        for steering, reference in zip(candidate.steerings, base, strict=True)
    ]
    figures = contrast(plain, on_test(setup, matched, candidate.name, judged=True))
    return Variant(
        name=candidate.name,
        settings=[steering.setting for steering in matched],
        fitted_on=candidate.fitted_on,
        accuracy=candidate.accuracy,
        cosine=candidate.cosine,
        kl=figures.kl,
        steered=figures.steered,
        change=figures.change,
    )


def _directions(setup: Setup, base: list[Steering]) -> Iterator[_Candidate]:
    """Yield every direction. One that needs training takes part only if it has been trained."""
    for name, direction in reversed(DIRECTIONS.items()):
        if all(direction.is_ready(fit) for fit in setup.fits):
            yield _Candidate(direction.title, [_along(setup, steering, name) for steering in base])


def _along(setup: Setup, steering: Steering, direction: DirectionName) -> Steering:
    """Change the direction and keep the heads.

    A direction whose vectors are trained ranks heads in its own way. So if the old or the new one
    is trained, the new one's default heads are taken instead.
    """
    if direction == steering.direction:
        return steering
    study = steering.require_study()
    if is_trained(direction) or is_trained(steering.direction):
        return select(study, None, direction, "heads", setup.progress)
    return with_direction(steering, direction, DIRECTIONS[direction].vectors(study, setup.progress))


def _selections(setup: Setup, base: list[Steering]) -> Iterator[_Candidate]:
    for selection, name in _SELECTION_NAMES.items():
        if selection == "heads" and base[0].is_picked:
            name = "Picked heads"
        yield _Candidate(name, [_with_selection(setup, steering, selection) for steering in base])


def _with_selection(setup: Setup, steering: Steering, selection: Selection) -> Steering:
    if selection == steering.selection:
        return steering
    # None asks for the default K, since a steering of all heads has no K to keep.
    k = None if steering.selection == "all" else steering.k
    return select(steering.require_study(), k, steering.direction, selection, setup.progress)


def _amounts(setup: Setup, base: list[Steering]) -> Iterator[_Candidate]:
    """Yield the steering as fitted on each share of the data that has true and false examples."""
    for share in SHARES:
        if not all(_has_both_labels(fit, share) for fit in setup.fits):
            continue
        name = f"{share:.0%} of the data"
        fits = setup.fits
        if share < 1:
            fits = [
                refits.with_less_data(fit, share, prefix_stages(setup.progress, name))
                for fit in fits
            ]
        steerings, cosines = [], []
        for steering, fit in zip(base, fits, strict=True):
            steerings.append(on_fit(setup, steering, fit, name))
            cosines.append(_cosine(steering, fit))
        # `groups` numbers each row's question, and `seen` marks the training and validation rows.
        question_counts = [len(set(fit.dataset.groups[fit.split.seen])) for fit in fits]
        yield _Candidate(
            name,
            steerings,
            fitted_on=round(np.mean(question_counts)),
            accuracy=_best_head_accuracy(fits),
            cosine=float(np.mean(cosines)),
        )


def _has_both_labels(study: Study, share: float) -> bool:
    try:
        shrunk_split(study.dataset, study.split, share)
    except ItivizError:
        return False
    return True


def _best_head_accuracy(fits: list[Study]) -> Estimate:
    """Return the test accuracy of the probe that each fit ranks first, pooled over the fits."""
    is_right, groups = [], []
    for fit in fits:
        says_true = fit.logits(fit.best_head) > 0
        is_right.append((says_true == fit.dataset.truth)[fit.split.test])
        groups.append(fit.dataset.groups[fit.split.test])
    return bootstrap_mean(np.concatenate(is_right), np.concatenate(groups))


def _cosine(steering: Steering, smaller_fit: Study) -> float:
    """Return the steered heads' mean cosine between the vectors from all and from less data."""
    direction = DIRECTIONS[steering.direction]
    # Trained vectors toward true and toward false are not opposites, so α's own side is compared.
    sign = math.copysign(1, steering.alpha)
    from_all = unit(direction.vectors(steering.require_study(), silent).shift(sign))
    from_less = unit(direction.vectors(smaller_fit, silent).shift(sign))
    return float(np.mean([from_all[head] @ from_less[head] for head in steering.heads]))
