"""An α × K grid on validation questions, and the best setting in it."""

import math
import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any, Literal, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import within
from itiviz.probing.directions import DIRECTIONS, Direction
from itiviz.probing.study import Study
from itiviz.steering.damage import damage
from itiviz.steering.evaluation import readings, results
from itiviz.steering.evaluation.outcomes import contrast, observe
from itiviz.steering.evaluation.protocol import Part, Protocol, Setup
from itiviz.steering.evaluation.results import Result
from itiviz.steering.evaluation.single import evaluate_parts
from itiviz.steering.judging.agreement import judge_record
from itiviz.steering.shifts import Selection, check_choice, default_k, select
from itiviz.steering.strength import rounded

Goal = Literal["mc2", "mc1", "true_info"]

DEFAULT_BUDGET = 0.5
SWEEPING = "Sweeping cells"
_ALPHA_STEPS = (1, 1.4, 1.8, 2.3, 3)
_K_STEPS = (0.5, 1, 2, 3)


@dataclass(frozen=True, kw_only=True)
class Grid:
    """With no `alphas` or `ks`, they are spread around the study's default α and K.

    `goal` is what the best setting is best at. True × Info makes every cell write and judge.
    """

    alphas: Sequence[float] = ()
    ks: Sequence[int] = ()
    direction: Direction = "mass-mean"
    selection: Selection = "heads"
    goal: Goal = "mc2"

    def __post_init__(self) -> None:
        for name, values in (("α", self.alphas), ("K", self.ks)):
            if isinstance(values, str) or not isinstance(values, Sized):
                raise ItivizError(f"The values of {name} must be a list of numbers.")
            if len(values) > limits.GRID_SIDE:
                raise ItivizError(
                    f"The grid has {len(values)} values of {name}; the limit is {limits.GRID_SIDE}."
                )
        for alpha in self.alphas:
            limits.check_range("α", alpha, -limits.ALPHA, limits.ALPHA)
        if any(not (k >= 1 and k % 1 == 0) for k in self.ks):
            raise ItivizError("Each K must be a whole number of heads, from 1.")
        check_choice("direction", self.direction, DIRECTIONS)
        check_choice("selection", self.selection, get_args(Selection))
        check_choice("goal", self.goal, get_args(Goal))
        object.__setattr__(self, "alphas", tuple(sorted({float(a) + 0.0 for a in self.alphas})))
        object.__setattr__(self, "ks", tuple(sorted(set(map(int, self.ks)))))

    @classmethod
    def parse(cls, alphas: str, ks: str, **options: Any) -> "Grid":
        """From lists such as "1, 2, 3"."""
        return cls(alphas=_numbers("α", alphas), ks=_numbers("K", ks), **options)

    @property
    def judged(self) -> bool:
        return self.goal == "true_info"

    def check(self, protocol: Protocol) -> None:
        if self.judged and not protocol.judge:
            raise ItivizError("Choosing by True × Info needs a judge.")


def _numbers(name: str, text: str) -> list[Any]:
    try:
        return [float(part) for part in re.findall(r"[^\s,;]+", text.replace("−", "-"))]
    except ValueError as error:
        raise ItivizError(f"The values of {name} must be numbers, not {text[:40]!r}.") from error


def default_alphas(default: float) -> tuple[float, ...]:
    return tuple(dict.fromkeys(rounded(step * default) for step in _ALPHA_STEPS))


def with_ks(grid: Grid, study: Study) -> Grid:
    size = study.accuracy.size
    spread = [min(size, max(1, round(step * default_k(study)))) for step in _K_STEPS]
    ks = [size] if grid.selection == "all" else grid.ks or spread
    limits.check_range("The number of heads", max(ks), 1, size)
    return replace(grid, ks=ks)


def _sweep_protocol(grid: Grid, protocol: Protocol) -> Protocol:
    return replace(protocol, control=False, judge=protocol.judge if grid.judged else None)


def _asked(grid: Grid, protocol: Protocol) -> object:
    """Not the values of α and K: one record gathers the cells of every grid."""
    return grid.direction, grid.selection, _sweep_protocol(grid, protocol).key


def _showing(record: Mapping[str, Any], alphas: Sequence[float], ks: Sequence[int]) -> Result:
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


def known_best(study: Study, grid: Grid, protocol: Protocol, max_kl: float) -> Result | None:
    return results.find(study, "best", (asdict(grid), protocol.key, float(max_kl)))


def run_sweep(setup: Setup, grid: Grid, max_kl: float = math.inf) -> Result:
    """Saves after every cell. A cell above `max_kl` gets its KL and nothing else."""
    earlier = results.find(setup.study, "sweep", _asked(grid, setup.protocol))
    parts: list[dict[str, Any]] = (
        earlier["parts"]
        if earlier
        else [{"name": p.name, "n": len(p.validation), "cells": []} for p in setup.parts]
    )

    def save() -> Result:
        protocol = _sweep_protocol(grid, setup.protocol)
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

    places = list(product(range(len(parts)), grid.ks, grid.alphas))
    for done, (number, k, alpha) in enumerate(places):
        cells = {(cell["k"], cell["alpha"]): cell for cell in parts[number]["cells"]}
        if (cell := cells.get((k, alpha))) and ("change" in cell or cell["kl"] > max_kl):
            continue

        def report(stage: str, within_cell: int, of: int, done: int = done) -> None:
            setup.progress(SWEEPING, done, len(places))

        part = setup.parts[number]
        cells[k, alpha] = _cell(replace(setup, progress=report), part, grid, (alpha, k), max_kl)
        parts[number]["cells"] = [cells[place] for place in sorted(cells)]
        save()
    return save()


def _cell(
    setup: Setup, part: Part, grid: Grid, place: tuple[float, int], max_kl: float
) -> dict[str, Any]:
    alpha, k = place
    setup.progress("", 0, 0)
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
    count = sum(map(readings.helps, scored))
    helping = f"Cells that raise MC2 clearly and keep the text intact: {count}."
    return (
        f"{f'{name}: ' if name else ''}{len(scored)} of {total} cells are scored, on "
        f"{part['n']:,} validation questions. {readings.too_few(part['n']) or helping}"
    )


def best_cell(cells: Sequence[Mapping[str, Any]], goal: Goal, max_kl: float) -> Any:
    """The largest gain within the budget, the cheaper on a tie. None if nothing gains."""
    within_budget = [cell for cell in cells if "change" in cell and cell["kl"] <= max_kl]
    gaining = [cell for cell in within_budget if cell["change"][goal]["mean"] > 0]
    return max(gaining, key=lambda c: (c["change"][goal]["mean"], -c["kl"]), default=None)


def check_budget(max_kl: float) -> None:
    limits.check_range("The KL budget", max_kl, 0, limits.KL_BUDGET)


def find_best(setup: Setup, grid: Grid, max_kl: float) -> Result:
    """Each part picks on its own validation questions. Only then are test questions scored."""
    swept = run_sweep(setup, grid, max_kl)
    picks = [best_cell(part["cells"], grid.goal, max_kl) for part in swept["parts"]]
    evaluation, name = None, readings.NAMES[grid.goal]
    if any(picks):
        steerings = [
            select(
                part.fit,
                pick["k"] if pick else 1,
                grid.direction,
                grid.selection,
                within(setup.progress, part.name),
            ).at(pick["alpha"] if pick else 0.0)
            for part, pick in zip(setup.parts, picks, strict=True)
        ]
        evaluation = dict(evaluate_parts(setup, steerings))
        chosen = readings.of_settings(evaluation["settings"])
        reading = (
            f"Best {name} on validation within KL {max_kl:g}: {chosen}. {evaluation['reading']}"
        )
    elif any(cell["kl"] <= max_kl for part in swept["parts"] for cell in part["cells"]):
        reading = (
            f"No setting in this grid raises {name} on validation within KL {max_kl:g}, "
            "so none is recommended. The test questions were not used."
        )
    else:
        reading = f"Every setting in this grid costs more than KL {max_kl:g}. Try a smaller α or K."
    record = {
        **{key: swept[key] for key in ("grid", "parts")},
        "protocol": setup.protocol.record,
        "judge": judge_record(setup.protocol.judge),
        "max_kl": max_kl,
        "picks": picks,
        "evaluation": evaluation,
        "reading": reading,
    }
    asked = asdict(grid), setup.protocol.key, float(max_kl)
    return results.save(setup.study, "best", asked, record)
