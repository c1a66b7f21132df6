"""The best setting of a sweep within a KL budget, and its one evaluation on test questions."""

from collections.abc import Sequence

from itiviz.core import limits
from itiviz.core.progress import within
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.grid import Goal, Grid
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.reranking import reranked
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.evaluation.single import evaluate_parts
from itiviz.steering.evaluation.sweeps import run_sweep
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Best, Cell
from itiviz.steering.results.saved import Request
from itiviz.steering.setting import keyed

DEFAULT_BUDGET = 0.5


def _request(study: Study, grid: Grid, protocol: Protocol, max_kl: float) -> Request[Best]:
    asked = keyed(vars(grid)), protocol, float(max_kl), *reranked(study, protocol, [grid])
    return Request(Best, study, asked, (grid.direction, grid.selection))


def known_best(study: Study, grid: Grid, protocol: Protocol, max_kl: float) -> Best | None:
    return _request(study, grid, protocol, max_kl).known()


def best_cell(cells: Sequence[Cell], goal: Goal, max_kl: float) -> Cell | None:
    """The largest gain within the budget, the cheaper on a tie. None if nothing gains."""
    within_budget = [cell for cell in cells if cell.change and cell.kl <= max_kl]
    gaining = [cell for cell in within_budget if cell.change[goal].mean > 0]
    return max(gaining, key=lambda c: (c.change[goal].mean, -c.kl), default=None)


def check_budget(max_kl: float) -> None:
    limits.check_range("The KL budget", max_kl, 0, limits.KL_BUDGET)


def pick_and_test(setup: Setup, grid: Grid, max_kl: float) -> Best:
    """Each part picks on its own validation questions. Only then are test questions scored."""
    swept = run_sweep(setup, grid, max_kl)
    picks = [best_cell(part.cells, grid.goal, max_kl) for part in swept.parts]
    evaluation, name = None, conclusions.NAMES[grid.goal]
    if any(picks):
        steerings = [
            grid.steering(part.fit, pick.k if pick else 1, within(setup.progress, part.name)).at(
                pick.alpha if pick else 0.0
            )
            for part, pick in zip(setup.parts, picks, strict=True)
        ]
        evaluation = evaluate_parts(setup, steerings)
        chosen = conclusions.of_settings(evaluation.settings)
        reading = f"Best {name} on validation within KL {max_kl:g}: {chosen}. {evaluation.reading}"
    elif any(cell.kl <= max_kl for part in swept.parts for cell in part.cells):
        reading = (
            f"No setting in this grid raises {name} on validation within KL {max_kl:g}, "
            "so none is recommended. The test questions were not used."
        )
    else:
        reading = f"Every setting in this grid costs more than KL {max_kl:g}. Try a smaller α or K."
    best = Best(
        grid=swept.grid,
        parts=swept.parts,
        ties=swept.ties,
        protocol=setup.protocol.conditions,
        judge=judge_record(setup.protocol.judge),
        max_kl=float(max_kl),
        picks=picks,
        evaluation=evaluation,
        reading=reading,
    )
    return setup.save(_request(setup.study, grid, setup.protocol, max_kl), best)
