"""Evaluating steerings, on the models that this process keeps in memory."""

from dataclasses import replace

from itiviz.backend import resident, workbench
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.probing.study import Study
from itiviz.steering import strength
from itiviz.steering.evaluation import comparisons, single, sweeps
from itiviz.steering.evaluation.best import (
    DEFAULT_BUDGET,
    check_budget,
    pick_and_test,
)
from itiviz.steering.evaluation.comparisons import Subject
from itiviz.steering.evaluation.grid import LEARNED_ALPHAS, Grid, default_alphas, with_ks
from itiviz.steering.evaluation.protocol import Means, Protocol, Setup, set_up
from itiviz.steering.evaluation.results import Result
from itiviz.steering.shifts import Steering, select


def setup(study: Study, protocol: Protocol | None, progress: Progress) -> Setup:
    progress("Preparing", 0, 0)
    means = Means(workbench.model_of(study), resident.load, workbench.learn)
    return set_up(study, protocol or Protocol(), means, progress)


def study_of(steering: Steering) -> Study:
    if not isinstance(steering, Steering):
        raise ItivizError(
            "This needs a steering from `itiviz.steer`; a steering file has no study."
        )
    return steering.study


def evaluate(
    steering: Steering, protocol: Protocol | None = None, *, progress: Progress = silent
) -> Result:
    """Plain against steered on test questions, with paired intervals and a random control."""
    prepared = setup(study_of(steering), protocol, progress)
    return single.evaluate_parts(prepared, single.on_parts(prepared, steering))


def compare(
    steering: Steering,
    subject: Subject,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Vary the "directions", the "selection" or the amount of "data", at the steering's KL."""
    comparisons.check_comparison(subject, steering.alpha)
    prepared = setup(study_of(steering), protocol, progress)
    return comparisons.run_comparison(prepared, steering, subject)


def filled(study: Study, grid: Grid | None, progress: Progress = silent) -> Grid:
    """The grid with its default α and K values spelled out."""
    grid = with_ks(grid or Grid(), study)
    if grid.alphas:
        return grid
    if grid.direction == "learned":
        return replace(grid, alphas=LEARNED_ALPHAS)
    default = select(study, None, grid.direction, grid.selection, progress)
    scale = strength.alpha_range(default, workbench.model_of(study))
    return replace(grid, alphas=default_alphas(scale.default))


def sweep(
    study: Study,
    grid: Grid | None = None,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Score every α × K cell on validation questions. A stopped sweep resumes."""
    (grid or Grid()).check(protocol or Protocol())
    return sweeps.run_sweep(setup(study, protocol, progress), filled(study, grid, progress))


def find_best(
    study: Study,
    grid: Grid | None = None,
    protocol: Protocol | None = None,
    *,
    max_kl: float = DEFAULT_BUDGET,
    progress: Progress = silent,
) -> Result:
    """Pick the grid's best cell within `max_kl` on validation, and evaluate only that on test."""
    (grid or Grid()).check(protocol or Protocol())
    check_budget(max_kl)
    return pick_and_test(setup(study, protocol, progress), filled(study, grid, progress), max_kl)
