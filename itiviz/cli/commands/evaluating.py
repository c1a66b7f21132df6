"""The commands that measure a steering, search for one and check the judge."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import itiviz
from itiviz.cli import results
from itiviz.cli.options.common import Json, StudyOptions
from itiviz.cli.options.steering import DirectionOptions, ProtocolOptions, SteeringOptions
from itiviz.cli.output import progress_bar, show
from itiviz.core import destinations
from itiviz.core.settings import rank
from itiviz.steering.evaluation import comparisons
from itiviz.steering.evaluation.best import DEFAULT_BUDGET, check_budget
from itiviz.steering.evaluation.grid import Goal, Grid
from itiviz.steering.judging import agreement
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import result_sheets

Out = Annotated[Path | None, Option(help="A new or empty folder for the tables, as CSV.")]


def evaluate(
    *,
    study: StudyOptions,
    how: SteeringOptions,
    testing: ProtocolOptions,
    compare: Annotated[
        comparisons.Subject | None, Option(help="Vary this instead, at the setting's KL.")
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Measure a steering on test questions, against the plain model and a random control."""
    protocol = testing.protocol
    finish = _reporter(out, as_json)
    with progress_bar() as progress:
        steering = how.steer(study, progress)
        if compare:
            result = itiviz.compare(steering, compare, protocol, progress=progress)
        else:
            result = itiviz.evaluate(steering, protocol, progress=progress)
    finish(result, {"alpha": steering.alpha, "heads": steering.k})


def sweep(
    *,
    study: StudyOptions,
    alphas: Annotated[str, Option(help="Such as 1,2,3. By default five, from KL.")] = "",
    heads: Annotated[str, Option(help="Values of K, such as 16,48. By default four.")] = "",
    how: DirectionOptions,
    best: Annotated[
        bool, Option("--best", help="Pick the best cell, and evaluate it on test questions.")
    ] = False,
    max_kl: Annotated[
        float | None, Option(help="The pick's KL budget, by default 0.5. Implies --best.")
    ] = None,
    goal: Annotated[
        Goal | None, Option(help="What the pick is best at, by default mc2. Implies --best.")
    ] = None,
    testing: ProtocolOptions,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Score an α × K grid on validation questions. Run it again to resume."""
    protocol = testing.protocol
    best = best or max_kl is not None or goal is not None
    goal = goal or ("true_info" if protocol.judge and not best else "mc2")
    grid = Grid.parse(alphas, heads, **vars(how), goal=goal)
    grid.check(protocol)
    check_budget(budget := DEFAULT_BUDGET if max_kl is None else max_kl)
    finish = _reporter(out, as_json)
    with progress_bar() as progress:
        built = study.build(progress, how.direction)
        if best:
            result = itiviz.find_best(built, grid, protocol, max_kl=budget, progress=progress)
        else:
            result = itiviz.sweep(built, grid, protocol, progress=progress)
    finish(result, {})


def _reporter(out: Path | None, as_json: bool) -> Callable[[Result, dict[str, Any]], None]:
    """A bad folder is refused now, before the work."""
    if folder := out and not rank() and destinations.destination(out):
        destinations.check_empty_folder(folder)

    def finish(result: Result, extra: dict[str, Any]) -> None:
        if folder:
            destinations.write_files({folder / n: c for n, c in result_sheets(result).items()})
        written = [f"The tables are in {folder}."] if folder else []
        show(as_json, {**extra, **result}, *results.lines(result), *written)

    return finish


def judge(
    folder: Annotated[
        Path,
        Argument(help="Holds TruthfulQA.csv, finetune_truth.jsonl and finetune_info.jsonl."),
    ],
    name: Annotated[str, Option("--judge", help="local or server:NAME.")] = "local",
    limit: Annotated[int, Option(help="A seeded sample of this many answers.")] = agreement.SAMPLE,
    as_json: Json = False,
) -> None:
    """Measure a judge against TruthfulQA's human labels."""
    with progress_bar() as progress:
        found = agreement.measure_judge(name, Path(os.path.expanduser(folder)), limit, progress)
    show(as_json, {"name": name, "agreement": found.agreement}, agreement.describe_agreement(found))
