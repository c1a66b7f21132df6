"""An α × K grid, scored on validation questions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from itiviz.cache import locks
from itiviz.cache.keys import fingerprint
from itiviz.core.progress import within
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import ensure_trained
from itiviz.steering.evaluation.grid import Axes, Grid
from itiviz.steering.evaluation.outcomes import contrast, observe
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.reranking import reranked
from itiviz.steering.evaluation.setup import Part, Setup
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.measures.damage import damage
from itiviz.steering.results import conclusions
from itiviz.steering.results.kinds import Cell, Sweep, SweptPart
from itiviz.steering.results.saved import Request, find_result
from itiviz.steering.setting import keyed

SWEEPING = "Sweeping cells"


def _request(study: Study, grid: Grid, protocol: Protocol) -> Request[Sweep]:
    """Without the values of α and K: one record gathers the cells of every grid."""
    protocol = replace(protocol, control=False, judge=protocol.judge if grid.judged else None)
    how = grid.direction, grid.selection
    ranked = keyed({"ranking": grid.ranking}).values()
    asked = *how, *ranked, protocol, *reranked(study, protocol, [grid])
    return Request(Sweep, study, asked, how)


def known_sweep(
    study: Study, grid: Grid, protocol: Protocol, *, or_all: bool = False
) -> Sweep | None:
    """As far as it has got. `or_all` gives the cells of other grids where this one has none."""
    saved = _request(study, grid, protocol).known()
    own = saved and _showing(saved, grid.alphas, grid.ks)
    return saved if or_all and own and not any(part.cells for part in own.parts) else own


def run_sweep(setup: Setup, grid: Grid, max_kl: float = math.inf) -> Sweep:
    """Saves after every cell. A cell above `max_kl` gets its KL and nothing else.

    Processes that run one sweep together divide its cells.
    """
    for part in setup.parts:
        ensure_trained(grid.direction, part.fit, within(setup.progress, part.name))
    path, done = setup.path(request := _request(setup.study, grid, setup.protocol)), 0
    places = list(product(range(len(setup.parts)), grid.ks, grid.alphas))
    found = [SweptPart(part.name, len(part.validation), []) for part in setup.parts]
    protocol, judge = request.protocol.conditions, judge_record(request.protocol.judge)
    swept = Sweep(grid=Axes(**vars(grid)), protocol=protocol, judge=judge, parts=found, ties="loss")

    def report(*_: object) -> None:
        """Stands in for the progress within a cell, so that one bar counts the cells."""
        setup.progress(SWEEPING, done, len(places))

    def save() -> Sweep:
        with locks.locked(path.stem, report):
            return setup.save(request, merged(swept, find_result(Sweep, path)))

    def work(place: tuple[int, int, float]) -> None:
        nonlocal done
        number, k, alpha = place
        saved = merged(swept, find_result(Sweep, path)).parts[number].cells
        cell = next((cell for cell in saved if (cell.k, cell.alpha) == (k, alpha)), None)
        if cell and (cell.change or cell.kl > max_kl):
            found[number].cells.append(cell)
        else:
            part, reporting = setup.parts[number], replace(setup, progress=report)
            found[number].cells.append(_cell(reporting, part, grid, (alpha, k), max_kl))
            save()
        done += 1

    locks.share({fingerprint(setup.study.id, path.stem, p): p for p in places}, work, report)
    shown = _showing(save(), grid.alphas, grid.ks)
    for each in shown.parts:  # Whatever earlier sweeps scored, the result is a fresh cache's.
        each.cells[:] = (
            Cell(alpha=c.alpha, k=c.k, kl=c.kl) if c.kl > max_kl else c for c in each.cells
        )
    return shown


def merged(sweep: Sweep, other: Sweep | None) -> Sweep:
    """With the cells that only the other has, or that only the other has scored."""
    parts = []
    for part, theirs in zip(sweep.parts, (other or sweep).parts, strict=True):
        ranked = sorted([*theirs.cells, *part.cells], key=lambda c: (c.k, c.alpha, bool(c.change)))
        parts.append(replace(part, cells=list({(c.k, c.alpha): c for c in ranked}.values())))
    cells = [cell for part in parts for cell in part.cells]
    alphas, ks = sorted({cell.alpha for cell in cells}), sorted({cell.k for cell in cells})
    return _showing(replace(sweep, parts=parts), alphas, ks)


def _showing(sweep: Sweep, alphas: Sequence[float], ks: Sequence[int]) -> Sweep:
    """With only the cells of this grid, and what those show."""
    parts = [
        replace(part, cells=[cell for cell in part.cells if cell.alpha in alphas and cell.k in ks])
        for part in sweep.parts
    ]
    reading = " ".join(conclusions.of_part(part, len(alphas) * len(ks)) for part in parts)
    grid = replace(sweep.grid, alphas=alphas, ks=ks)
    return replace(sweep, grid=grid, parts=parts, reading=reading)


def _cell(setup: Setup, part: Part, grid: Grid, place: tuple[float, int], max_kl: float) -> Cell:
    alpha, k = place
    setup.progress("", 0, 0)  # A chance to stop, even if the cell is all from the cache.
    steering = grid.steering(part.fit, k, setup.progress).at(alpha)
    if (kl := damage(steering, setup.passages).kl) > max_kl:
        return Cell(alpha=alpha, k=k, kl=kl)
    plain, steered = (
        observe(setup, each, part.validation, "", judged=grid.judged)
        for each in (steering.at(0), steering)
    )
    return Cell(alpha=alpha, k=k, **vars(contrast(plain, steered)))
