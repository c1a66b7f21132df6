"""Sweeps: grid searches over how a model is steered, scored on validation questions.

A *steering* adds α times a vector to each of K attention heads, to make a model more truthful. A
sweep tries every pair of α and K, and each pair is a *cell*. A cell whose KL divergence from the
plain model is over the budget `max_kl` is not scored further, so its `change` (in each score, from
the plain model's) stays empty. A *part* is one cross-validation fold, or all the questions if there
are no folds.

There are two kinds:

- `sweep_study` makes its steerings from a *study*, the vectors fitted to one model on one data set.
  It is saved after every cell, in one record that gathers the cells of all the study's grids, and
  several processes can share the work.
- `sweep_steerings` varies only the α of an existing steering. Its measurements are cached, so it
  too resumes if it is stopped. If the steering has no study, the finished sweep is remembered.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from itiviz.cache import locks
from itiviz.cache.keys import fingerprint
from itiviz.core.progress import prefix_stages
from itiviz.migration.keys import without_default_ranking
from itiviz.migration.rankings import reranked
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import ensure_trained
from itiviz.steering.evaluation.grid import Axes, Grid
from itiviz.steering.evaluation.outcomes import contrast, observe
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Part, Setup
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.measures.damage import damage
from itiviz.steering.results import conclusions, remembered
from itiviz.steering.results.kinds import Cell, Sweep, SweptPart
from itiviz.steering.results.saved import Request, find_result
from itiviz.steering.shifts import Steering

SWEEPING = "Sweeping cells"  # The name of the stage in progress reports.


def _request(study: Study, grid: Grid, protocol: Protocol) -> Request[Sweep]:
    """Describe this sweep, for looking up or saving its record.

    The key leaves out the values of α and K, so that one record gathers the cells of every grid.
    """
    protocol = _sweep_protocol(grid, protocol)
    method = grid.direction, grid.selection
    # The next two lines keep older keys valid. The ranking of heads counts only if it is not the
    # default, and `reranked` adds a mark only if an earlier release ranked the heads differently.
    ranking = without_default_ranking({"ranking": grid.ranking}).values()
    key_parts = *method, *ranking, protocol, *reranked(study, protocol, [grid])
    return Request(Sweep, study, key_parts, method)


def _sweep_protocol(grid: Grid, protocol: Protocol) -> Protocol:
    """Drop the evaluation's options that a sweep does not use.

    It scores no baselines (`control`). It needs the judge, a model that grades written answers,
    only if the metric to maximise is one of those grades.
    """
    return replace(protocol, control=False, judge=protocol.judge if grid.judged else None)


def _key_without_study(steering: Steering, grid: Grid, protocol: Protocol) -> str:
    return remembered.result_key(steering, _sweep_protocol(grid, protocol), grid.alphas)


def remembered_sweep(steering: Steering, grid: Grid, protocol: Protocol) -> Sweep | None:
    """Return the finished sweep of a steering that has no study, if there is one."""
    return remembered.recall(Sweep, _key_without_study(steering, grid, protocol))


def known_sweep(
    study: Study, grid: Grid, protocol: Protocol, *, or_all: bool = False
) -> Sweep | None:
    """Return the cells of this grid that are saved so far.

    With `or_all`, if none of this grid's cells is saved, those of other grids are returned instead.
    """
    saved = _request(study, grid, protocol).known()
    if saved is None:
        return None
    in_grid = _restricted(saved, grid.alphas, grid.ks)
    if or_all and not any(part.cells for part in in_grid.parts):
        return saved
    return in_grid


def sweep_study(setup: Setup, study: Study, grid: Grid, max_kl: float = math.inf) -> Sweep:
    """Score every α × K cell in every fold, and save the sweep after each."""
    # Each fold has its own fit of the study. Some kinds of vector have to be trained for it first.
    for part, fit in zip(setup.parts, setup.fits, strict=True):
        ensure_trained(grid.direction, fit, prefix_stages(setup.progress, part.name))
    request = _request(study, grid, setup.protocol)
    entry = setup.entry(request)
    sweep = _empty_sweep(setup, grid)
    places = list(product(range(len(setup.parts)), grid.ks, grid.alphas))
    counting = _counting_cells(setup, sweep, len(places))

    def report() -> None:
        counting.progress(SWEEPING, 0, 0)

    def save() -> Sweep:
        """Save the cells so far, together with any that other processes have saved meanwhile."""
        with entry.lock(report):
            return setup.save(request, merged(sweep, find_result(Sweep, entry.path)))

    def fill(place: tuple[int, int, float]) -> None:
        """Add the cell at (fold, K, α) to the sweep, scoring it unless it is saved already."""
        fold, k, alpha = place
        cell = _finished_cell(find_result(Sweep, entry.path), place, max_kl)
        if cell:
            sweep.parts[fold].cells.append(cell)
            return
        # The user can stop work only at a report, and a cell from cached measurements makes none.
        report()
        steering = grid.steering(setup.fits[fold], k, counting.progress).at(alpha)
        cell = _score_cell(counting, setup.parts[fold], steering, grid, max_kl)
        sweep.parts[fold].cells.append(cell)
        save()

    # Each cell has its own lock, so that processes that run the same sweep divide the cells.
    places_by_lock = {fingerprint(study.id, entry.path.stem, place): place for place in places}
    locks.share(places_by_lock, fill, report)
    return _without_scores_above(_restricted(save(), grid.alphas, grid.ks), max_kl)


def sweep_steerings(
    setup: Setup, steerings: Sequence[Steering], grid: Grid, max_kl: float = math.inf
) -> Sweep:
    """Score one steering at every α of the grid. `steerings` has its version for each fold."""
    sweep = _empty_sweep(setup, grid)
    counting = _counting_cells(setup, sweep, len(steerings) * len(grid.alphas))
    for part, steering, swept_part in zip(setup.parts, steerings, sweep.parts, strict=True):
        for alpha in grid.alphas:
            counting.progress(SWEEPING, 0, 0)
            swept_part.cells.append(_score_cell(counting, part, steering.at(alpha), grid, max_kl))
    sweep = _restricted(sweep, grid.alphas, grid.ks)
    # `reading` is the result's conclusion in words.
    reading = " ".join([sweep.reading, *setup.warnings])
    sweep = replace(sweep, study=setup.study_id, reading=reading)
    is_complete = all(cell.change for part in sweep.parts for cell in part.cells)
    if setup.study is None and is_complete:
        remembered.remember(sweep, _key_without_study(steerings[0], grid, setup.protocol))
    return sweep


def merged(sweep: Sweep, other: Sweep | None) -> Sweep:
    """Return `sweep` with the cells that only `other` has, or that only `other` has scored.

    Its grid has all the values of both grids, also those whose cells are not scored yet.
    """
    other = other or sweep
    parts = []
    for part, other_part in zip(sweep.parts, other.parts, strict=True):
        by_place = {(cell.k, cell.alpha): cell for cell in other_part.cells}
        for cell in part.cells:
            rival = by_place.get((cell.k, cell.alpha))
            if rival is None or cell.change or not rival.change:
                by_place[cell.k, cell.alpha] = cell
        parts.append(replace(part, cells=[by_place[place] for place in sorted(by_place)]))
    alphas = sorted({*sweep.grid.alphas, *other.grid.alphas})
    ks = sorted({*sweep.grid.ks, *other.grid.ks})
    return _restricted(replace(sweep, parts=parts), alphas, ks)


def _empty_sweep(setup: Setup, grid: Grid) -> Sweep:
    protocol = _sweep_protocol(grid, setup.protocol)
    return Sweep(
        grid=Axes(**vars(grid)),
        protocol=protocol.conditions,
        poles=setup.poles,
        judge=judge_record(protocol.judge),
        parts=[SweptPart(part.name, len(part.validation), []) for part in setup.parts],
        ties="loss",  # Records that heads of equal accuracy were ordered by their probes' loss.
    )


def _counting_cells(setup: Setup, sweep: Sweep, total: int) -> Setup:
    """Return a setup whose progress reports all count finished cells, so that there is one bar."""

    def report(_stage: str, _done: int, _total: int) -> None:
        setup.progress(SWEEPING, sum(len(part.cells) for part in sweep.parts), total)

    return replace(setup, progress=report)


def _finished_cell(
    saved: Sweep | None, place: tuple[int, int, float], max_kl: float
) -> Cell | None:
    """Return the saved cell at (fold, K, α) if it is scored, or is known to be over the budget."""
    if saved is None:
        return None
    fold, k, alpha = place
    for cell in saved.parts[fold].cells:
        if (cell.k, cell.alpha) == (k, alpha) and (cell.change or cell.kl > max_kl):
            return cell
    return None


def _score_cell(setup: Setup, part: Part, steering: Steering, grid: Grid, max_kl: float) -> Cell:
    """Measure a cell's KL, and if that is within the budget, score it on validation questions."""
    kl = damage(steering, setup.passages).kl
    if kl > max_kl:
        return Cell(alpha=steering.alpha, k=steering.k, kl=kl)
    plain = observe(setup, steering.at(0), part.validation, "", judged=grid.judged)
    steered = observe(setup, steering, part.validation, "", judged=grid.judged)
    return Cell(alpha=steering.alpha, k=steering.k, **vars(contrast(plain, steered)))


def _restricted(sweep: Sweep, alphas: Sequence[float], ks: Sequence[int]) -> Sweep:
    """Keep only the cells with these values of α and K, and word the conclusion from them."""
    parts = []
    for part in sweep.parts:
        cells = [cell for cell in part.cells if cell.alpha in alphas and cell.k in ks]
        parts.append(replace(part, cells=cells))
    reading = " ".join(conclusions.of_part(part, len(alphas) * len(ks)) for part in parts)
    grid = replace(sweep.grid, alphas=alphas, ks=ks)
    return replace(sweep, grid=grid, parts=parts, reading=reading)


def _without_scores_above(sweep: Sweep, max_kl: float) -> Sweep:
    """Drop the scores of cells over this budget, which an earlier sweep may have saved.

    The result is then the same as it would be with an empty cache.
    """

    def within_budget(cell: Cell) -> Cell:
        return Cell(alpha=cell.alpha, k=cell.k, kl=cell.kl) if cell.kl > max_kl else cell

    parts = [replace(part, cells=[within_budget(c) for c in part.cells]) for part in sweep.parts]
    return replace(sweep, parts=parts)
