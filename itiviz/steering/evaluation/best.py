"""Choosing the best setting of a steering, and testing that one alone.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. The
vectors come from a *study*, which fitted them to one model on one data set.

1. Sweep: score each *cell* of a grid, which is one pair of α and K, on validation questions.
2. Pick the cell that gains most in the *goal*, a metric of truthfulness, among those whose KL
   divergence from the plain model is within a budget.
3. Evaluate the pick on test questions. They played no part in the choice, so the figures are fair.

With cross-validation, each fold picks on its own validation questions. A *part* is a fold's
questions, and a *fit* is the study as fitted for that fold. Without folds there is one of each.
"""

from collections.abc import Sequence

from itiviz.core import limits
from itiviz.core.progress import prefix_stages
from itiviz.migration.keys import without_default_ranking
from itiviz.migration.rankings import reranked
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.grid import Goal, Grid
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.evaluation.single import evaluate_parts
from itiviz.steering.evaluation.sweeps import sweep_steerings, sweep_study
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.results import conclusions, remembered
from itiviz.steering.results.kinds import Best, Cell, Evaluation, Sweep
from itiviz.steering.results.saved import Request
from itiviz.steering.shifts import Steering

DEFAULT_BUDGET = 0.5  # The largest KL that the pick may have, in nats per token.


def _request(study: Study, grid: Grid, protocol: Protocol, max_kl: float) -> Request[Best]:
    """Describe this search, for looking up or saving its result.

    Older keys stay valid: the ranking of heads counts only if it is not the default, and `reranked`
    adds a mark only if an earlier release ranked the heads differently.
    """
    axes = without_default_ranking(vars(grid))
    key_parts = axes, protocol, float(max_kl), *reranked(study, protocol, [grid])
    return Request(Best, study, key_parts, (grid.direction, grid.selection))


def known_best(study: Study, grid: Grid, protocol: Protocol, max_kl: float) -> Best | None:
    """Return the saved result of this search, if there is one."""
    return _request(study, grid, protocol, max_kl).known()


def _key_without_study(steering: Steering, grid: Grid, protocol: Protocol, max_kl: float) -> str:
    return remembered.result_key(steering, protocol, (grid.alphas, grid.goal, float(max_kl)))


def remembered_best(
    steering: Steering, grid: Grid, protocol: Protocol, max_kl: float
) -> Best | None:
    """Return the result of this search for a steering that has no study, if there is one."""
    return remembered.recall(Best, _key_without_study(steering, grid, protocol, max_kl))


def check_budget(max_kl: float) -> None:
    limits.check_range("The KL budget", max_kl, 0, limits.KL_BUDGET)


def best_cell(cells: Sequence[Cell], goal: Goal, max_kl: float) -> Cell | None:
    """Return the cell that gains most within the budget, or None. A tie goes to the lower KL."""
    # `change` holds each metric's gain over the plain model. It is empty if the cell was not
    # scored.
    within_budget = [cell for cell in cells if cell.change and cell.kl <= max_kl]
    gaining = [cell for cell in within_budget if cell.change[goal].mean > 0]
    return max(gaining, key=lambda cell: (cell.change[goal].mean, -cell.kl), default=None)


def best_of_study(setup: Setup, study: Study, grid: Grid, max_kl: float) -> Best:
    """Choose α and K, and save the result with the study. A fold with no pick is left unsteered."""
    sweep = sweep_study(setup, study, grid, max_kl)
    picks = [best_cell(part.cells, grid.goal, max_kl) for part in sweep.parts]
    evaluation = None
    if any(picks):
        steerings = []
        for part, fit, pick in zip(setup.parts, setup.fits, picks, strict=True):
            # At α = 0 nothing is steered, so any K will do.
            k, alpha = (pick.k, pick.alpha) if pick else (1, 0.0)
            steerings.append(
                grid.steering(fit, k, prefix_stages(setup.progress, part.name)).at(alpha)
            )
        evaluation = evaluate_parts(setup, steerings)
    best = as_best(setup, sweep, picks, evaluation, max_kl)
    return setup.save(_request(study, grid, setup.protocol, max_kl), best)


def best_of_steerings(
    setup: Setup, steerings: Sequence[Steering], grid: Grid, max_kl: float
) -> Best:
    """Choose only α, for an existing steering. `steerings` has its version for each fold."""
    sweep = sweep_steerings(setup, steerings, grid, max_kl)
    picks = [best_cell(part.cells, grid.goal, max_kl) for part in sweep.parts]
    evaluation = None
    if any(picks):
        at_picks = [
            steering.at(pick.alpha if pick else 0.0)
            for steering, pick in zip(steerings, picks, strict=True)
        ]
        evaluation = evaluate_parts(setup, at_picks)
    best = as_best(setup, sweep, picks, evaluation, max_kl)
    if setup.study is None:
        remembered.remember(best, _key_without_study(steerings[0], grid, setup.protocol, max_kl))
    return best


def as_best(
    setup: Setup,
    sweep: Sweep,
    picks: list[Cell | None],
    evaluation: Evaluation | None,
    max_kl: float,
) -> Best:
    """Put a sweep, its picks and their evaluation into one result, with its conclusion."""
    return Best(
        study=setup.study_id,
        grid=sweep.grid,
        parts=sweep.parts,
        ties=sweep.ties,  # How heads of equal accuracy were ordered.
        protocol=setup.protocol.conditions,
        poles=setup.poles,
        judge=judge_record(setup.protocol.judge),  # The model that graded written answers, if any.
        max_kl=float(max_kl),
        picks=picks,
        evaluation=evaluation,
        reading=_conclusion(sweep, evaluation, max_kl),
    )


def _conclusion(sweep: Sweep, evaluation: Evaluation | None, max_kl: float) -> str:
    """Say in words which setting was picked and how it tested, or why none was picked."""
    goal = conclusions.metric_name(sweep.grid.goal, sweep.poles)
    if evaluation is not None:
        chosen = conclusions.of_settings(evaluation.settings)
        return f"Best {goal} on validation within KL {max_kl:g}: {chosen}. {evaluation.reading}"
    if any(cell.kl <= max_kl for part in sweep.parts for cell in part.cells):
        return (
            f"No setting in this grid raises {goal} on validation within KL {max_kl:g}, "
            "so none is recommended. The test questions were not used."
        )
    return f"Every setting in this grid costs more than KL {max_kl:g}. Try a smaller α or K."
