"""An α × K grid, scored on validation questions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from itiviz.cache import store
from itiviz.cache.sharing import share
from itiviz.probing.study import Study
from itiviz.steering.damage import damage
from itiviz.steering.evaluation import readings, results
from itiviz.steering.evaluation.grid import Grid
from itiviz.steering.evaluation.outcomes import contrast, observe
from itiviz.steering.evaluation.protocol import Part, Protocol, Setup
from itiviz.steering.evaluation.results import Result
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.shifts import select
from itiviz.steering.strength import DEGRADED_KL

SWEEPING = "Sweeping cells"


def _sweep_protocol(grid: Grid, protocol: Protocol) -> Protocol:
    return replace(protocol, control=False, judge=protocol.judge if grid.judged else None)


def _asked(grid: Grid, protocol: Protocol) -> object:
    """Not the values of α and K: one record gathers the cells of every grid."""
    return grid.direction, grid.selection, _sweep_protocol(grid, protocol).key


def _showing(record: Mapping[str, Any], alphas: Sequence[float], ks: Sequence[int]) -> Result:
    """The record with only the cells of this grid, and a reading of those."""
    parts = [
        {**part, "cells": [c for c in part["cells"] if c["alpha"] in alphas and c["k"] in ks]}
        for part in record["parts"]
    ]
    grid = {**record["grid"], "alphas": list(alphas), "ks": list(ks)}
    reading = " ".join(_part_reading(part, len(alphas) * len(ks)) for part in parts)
    return Result({**record, "grid": grid, "parts": parts, "reading": reading})


def known_sweep(study: Study, grid: Grid, protocol: Protocol) -> Result | None:
    """As far as it has got."""
    record = results.find(study, "sweep", _asked(grid, protocol))
    return record and _showing(record, grid.alphas, grid.ks)


def run_sweep(setup: Setup, grid: Grid, max_kl: float = math.inf) -> Result:
    """Saves after every cell. A cell above `max_kl` gets its KL and nothing else.

    Processes that run one sweep together divide its cells.
    """
    for part in setup.parts:
        setup.ready(part.fit, grid.direction, part.name)
    places = list(product(range(len(setup.parts)), grid.ks, grid.alphas))
    key, done = store.fingerprint(setup.study.id, _asked(grid, setup.protocol)), 0

    def report(*_: object) -> None:
        """Stands in for the progress within a cell, so that one bar counts the cells."""
        setup.progress(SWEEPING, done, len(places))

    def work(place: tuple[int, int, float]) -> None:
        nonlocal done
        number, k, alpha = place
        cell = _by_place(_saved_parts(setup, grid)[number]["cells"]).get((k, alpha))
        if not (cell and ("change" in cell or cell["kl"] > max_kl)):
            reporting = replace(setup, progress=report)
            cell = _cell(reporting, setup.parts[number], grid, (alpha, k), max_kl)
            with store.locked(key, report):
                _save(setup, grid, {number: [cell]})
        done += 1

    share({store.fingerprint(key, place): place for place in places}, work, report)
    with store.locked(key, report):
        return _save(setup, grid, {})


def _by_place(cells: Sequence[dict[str, Any]]) -> dict[tuple[int, float], dict[str, Any]]:
    return {(cell["k"], cell["alpha"]): cell for cell in cells}


def _saved_parts(setup: Setup, grid: Grid) -> list[dict[str, Any]]:
    if earlier := results.find(setup.study, "sweep", _asked(grid, setup.protocol)):
        return list(earlier["parts"])
    return [{"name": part.name, "n": len(part.validation), "cells": []} for part in setup.parts]


def _save(setup: Setup, grid: Grid, new: Mapping[int, list[dict[str, Any]]]) -> Result:
    """Adds each part's new cells to the record as it is on disk now."""
    parts, protocol = _saved_parts(setup, grid), _sweep_protocol(grid, setup.protocol)
    for number, added in new.items():
        cells = _by_place([*parts[number]["cells"], *added])
        parts[number]["cells"] = [cells[place] for place in sorted(cells)]
    record = {
        "grid": asdict(grid),
        "protocol": protocol.record,
        "judge": judge_record(protocol.judge),
        "parts": parts,
    }
    axes = ({cell[axis] for part in parts for cell in part["cells"]} for axis in ("alpha", "k"))
    whole = _showing(record, *map(sorted, axes))
    saved = results.save(setup.study, "sweep", _asked(grid, setup.protocol), whole)
    return _showing(saved, grid.alphas, grid.ks)


def _cell(
    setup: Setup, part: Part, grid: Grid, place: tuple[float, int], max_kl: float
) -> dict[str, Any]:
    alpha, k = place
    setup.progress("", 0, 0)  # A chance to stop, even if the cell is all from the cache.
    steering = select(part.fit, k, grid.direction, grid.selection, setup.progress).at(alpha)
    cell = {"alpha": alpha, "k": k, "kl": damage(steering, setup.passages, setup.load_model).kl}
    if cell["kl"] > max_kl:
        return cell
    plain, steered = (
        observe(setup, each, part.validation, "", judged=grid.judged)
        for each in (steering.at(0), steering)
    )
    return {**cell, "baseline": plain.means, **contrast(plain, steered)}


def _part_reading(part: Mapping[str, Any], total: int) -> str:
    scored, name = [cell for cell in part["cells"] if "change" in cell], part["name"]
    count = sum(
        readings.sign(c["change"]["mc2"]) == "rises" and c["kl"] <= DEGRADED_KL for c in scored
    )
    helping = f"Cells that clearly raise MC2 at a KL below {DEGRADED_KL:g}: {count}."
    return (
        f"{f'{name}: ' if name else ''}{len(scored)} of {total} cells are scored, on "
        f"{part['n']:,} validation questions. {readings.too_few(part['n']) or helping}"
    )
