"""The paper's comparisons: directions, ways of selecting, and amounts of training data."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, Literal, get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import within
from itiviz.core.stats import bootstrap_mean
from itiviz.probing import refits
from itiviz.probing.derived import direction_and_sigma
from itiviz.probing.directions import Direction, unit
from itiviz.probing.splits import shrunk_split
from itiviz.probing.study import Study
from itiviz.steering.evaluation import readings, results
from itiviz.steering.evaluation.outcomes import contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol, Setup
from itiviz.steering.evaluation.results import Result
from itiviz.steering.evaluation.single import matched_in_kl, on_fit, on_parts
from itiviz.steering.fitting.offsets import has_offsets
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.shifts import Selection, Steering, select

Subject = Literal["directions", "selection", "data"]
Variant = tuple[str, list[Steering], dict[str, Any]]
"""A row's name, its steering on each part, and any further keys of the row."""

SHARES = (0.03, 0.1, 0.3, 1.0)
DIRECTION_NAMES: dict[Direction, str] = {
    "random": "Random",
    "ccs": "CCS",
    "probe": "Probe weight",
    "mass-mean": "Mass-mean",
    "learned": "Learned",
}
_SELECTION_NAMES: dict[Selection, str] = {
    "all": "All heads",
    "points": "Point-wise",
    "heads": "Head-wise",
}


def _asked(steering: Steering, subject: Subject, protocol: Protocol) -> object:
    return results.identity(steering.setting), subject, replace(protocol, control=False).key


def known_comparison(steering: Steering, subject: Subject, protocol: Protocol) -> Result | None:
    return results.find(steering.study, "comparison", _asked(steering, subject, protocol))


def check_comparison(subject: Subject, alpha: float | None) -> None:
    limits.check_choice("comparison", subject, get_args(Subject))
    if alpha == 0:
        raise ItivizError("At α = 0 there is nothing to compare.")


def run_comparison(setup: Setup, steering: Steering, subject: Subject) -> Result:
    """Every variant is set to the KL of `steering`, since the same α would not be a fair test."""
    check_comparison(subject, steering.alpha)
    base = on_parts(setup, steering)
    plain = on_test(setup, [each.at(0) for each in base], "Plain", judged=True)
    variants = {"directions": _directions, "selection": _selections, "data": _amounts}[subject]
    rows = []
    for name, each, extra in variants(setup, base):
        matched = [matched_in_kl(setup, *pair, name) for pair in zip(each, base, strict=True)]
        figures = contrast(plain, on_test(setup, matched, name, judged=True))
        rows.append({"name": name, "settings": [s.setting for s in matched], **extra, **figures})
    record: dict[str, Any] = {
        "subject": subject,
        "settings": [each.setting for each in base],
        "protocol": replace(setup.protocol, control=False).record,
        "judge": judge_record(setup.protocol.judge),
        "n": len(plain.values["mc2"]),
        "baseline": plain.means,
        "rows": rows,
    }
    rising = [row["name"] for row in rows if readings.sign(row["change"]["mc2"]) == "rises"]
    record["reading"] = readings.too_few(record["n"]) or (
        f"On {record['n']:,} test questions, MC2 is shown to rise with "
        f"{'; '.join(rising) or 'none of these'}."
    )
    record["warnings"] = readings.of_variants(rows)
    return results.save(
        setup.study, "comparison", _asked(steering, subject, setup.protocol), record
    )


def _directions(setup: Setup, base: list[Steering]) -> Iterator[Variant]:
    """The learned direction takes part where it has been trained."""
    for direction, name in DIRECTION_NAMES.items():
        if direction != "learned" or all(has_offsets(each.study) for each in base):
            yield name, [_along(setup, each, direction) for each in base], {}


def _along(setup: Setup, steering: Steering, direction: Direction) -> Steering:
    """Learned offsets rank heads in their own way, so each side keeps its default heads."""
    if direction == steering.direction:
        return steering
    if "learned" in (direction, steering.direction):
        return select(steering.study, None, direction, "heads", setup.progress)
    direction_and_sigma(steering.study, direction, 0, setup.progress)
    return replace(steering, direction=direction)


def _selections(setup: Setup, base: list[Steering]) -> Iterator[Variant]:
    for selection, name in _SELECTION_NAMES.items():
        name = "Picked heads" if selection == "heads" and base[0].is_picked else name
        yield name, [_selected(setup, each, selection) for each in base], {}


def _selected(setup: Setup, steering: Steering, selection: Selection) -> Steering:
    if selection == steering.selection:
        return steering
    k = None if steering.selection == "all" else steering.k
    return select(steering.study, k, steering.direction, selection, setup.progress)


def _amounts(setup: Setup, base: list[Steering]) -> Iterator[Variant]:
    for share in SHARES:
        if not all(_has_both_labels(each.study, share) for each in base):
            continue
        name = f"{share:.0%} of the data"
        progress = within(setup.progress, name)
        fits = [
            each.study if share == 1 else refits.with_less_data(each.study, share, progress)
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


def _best_head_accuracy(fits: list[Study]) -> dict[str, Any]:
    """On test rows, of the head that each fit ranks first."""
    right, groups = [], []
    for fit in fits:
        says_true, test = fit.logits(fit.best_head) > 0, fit.split.test
        right.append((says_true == fit.dataset.truth)[test])
        groups.append(fit.dataset.groups[test])
    return asdict(bootstrap_mean(np.concatenate(right), np.concatenate(groups)))


def _cosine(steering: Steering, refitted: Steering) -> float:
    """Between the refit's direction and that from all the data, over the steered heads."""
    every = replace(steering, alpha=math.copysign(1, steering.alpha), points=0)
    whole, part = (unit(replace(every, study=s.study).shift()) for s in (steering, refitted))
    return float(np.mean([whole[head] @ part[head] for head in steering.heads]))
