"""Evaluating steerings."""

from dataclasses import replace

from itiviz.core.errors import explaining_system
from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import is_trained
from itiviz.steering.evaluation import comparisons, single, sweeps
from itiviz.steering.evaluation.best import DEFAULT_BUDGET, check_budget, pick_and_test
from itiviz.steering.evaluation.comparisons import Subject
from itiviz.steering.evaluation.grid import Grid, default_alphas, with_ks
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import set_up
from itiviz.steering.measures import strength
from itiviz.steering.results.kinds import Result
from itiviz.steering.shifts import Steering


def study_of(steering: Steering) -> Study:
    return steering.require_study()


@explaining_system()
def evaluate(
    steering: Steering, protocol: Protocol | None = None, *, progress: Progress = silent
) -> Result:
    """Plain against steered on test questions, with paired intervals and a random control."""
    with set_up(study_of(steering), protocol, progress) as setup:
        return single.evaluate_parts(setup, single.on_parts(setup, steering))


@explaining_system()
def compare(
    steering: Steering,
    subject: Subject,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Vary the "directions", the "selection" or the amount of "data", at the steering's KL."""
    comparisons.check_comparison(subject, steering.alpha)
    with set_up(study_of(steering), protocol, progress) as setup:
        return comparisons.run_comparison(setup, steering, subject)


def filled(study: Study, grid: Grid | None, progress: Progress = silent) -> Grid:
    """The grid with its default α and K values spelled out."""
    grid = with_ks(grid or Grid(), study)
    if grid.alphas:
        return grid
    scale = strength.TRAINED_RANGE
    if not is_trained(grid.direction):
        scale = strength.alpha_range(grid.steering(study, None, progress))
    return replace(grid, alphas=default_alphas(grid.direction, scale.default))


@explaining_system()
def sweep(
    study: Study,
    grid: Grid | None = None,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Score every α × K cell on validation questions. A stopped sweep resumes."""
    (grid or Grid()).check(protocol or Protocol())
    with set_up(study, protocol, progress) as setup:
        return sweeps.run_sweep(setup, filled(study, grid, progress))


@explaining_system()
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
    with set_up(study, protocol, progress) as setup:
        return pick_and_test(setup, filled(study, grid, progress), max_kl)
