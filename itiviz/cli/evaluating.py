"""The commands that measure a steering, search for one and check the judge."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import itiviz
from itiviz.backend import resident
from itiviz.cli import results, settings
from itiviz.cli.options import Columns, DataKind, Json, Limit, Model, Seed, SteeredData
from itiviz.cli.output import progress_bar, show
from itiviz.core.settings import rank
from itiviz.steering.evaluation import comparisons
from itiviz.steering.evaluation.best import (
    DEFAULT_BUDGET,
    check_budget,
)
from itiviz.steering.evaluation.grid import Goal, Grid
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.results import Result
from itiviz.steering.export import destinations
from itiviz.steering.export.sheets import result_sheets
from itiviz.steering.judging import agreement

Out = Annotated[Path | None, Option(help="A new or empty folder for the tables, as CSV.")]


def evaluate(
    model: Model = None,
    data: SteeredData = None,
    kind: DataKind = None,
    columns: Columns = None,
    limit: Limit = None,
    seed: Seed = 0,
    alpha: settings.Alpha = None,
    heads: settings.Heads = None,
    direction: settings.Along = "mass-mean",
    selection: settings.Selecting = "heads",
    folds: settings.Folds = False,
    primer: settings.Primer = False,
    on: settings.On = None,
    questions: settings.Questions = None,
    text: settings.Text = None,
    judge: settings.Judge = None,
    prompt: settings.Prompt = "qa",
    system: settings.System = "",
    control: settings.Control = True,
    compare: Annotated[
        comparisons.Subject | None, Option(help="Vary this instead, at the setting's KL.")
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Measure a steering on test questions, against the plain model and a random control."""
    how = settings.head_choice(heads, alpha), direction, selection
    protocol = settings.with_files_read(
        Protocol(
            folds=folds,
            primer=primer,
            on=on,
            questions=questions,
            text=text,
            judge=judge,
            prompt=prompt,
            control=control,
            system=system,
        )
    )
    finish = _reporter(out, as_json)
    with progress_bar() as progress:
        data = settings.data_for(direction, data, columns)
        study = itiviz.build(model, data, kind=kind, limit=limit, seed=seed, progress=progress)
        steering = settings.steering(study, alpha, how, progress)
        if compare:
            result = itiviz.compare(steering, compare, protocol, progress=progress)
        else:
            result = itiviz.evaluate(steering, protocol, progress=progress)
    finish(result, {"alpha": steering.alpha, "heads": steering.k})


def sweep(
    model: Model = None,
    data: SteeredData = None,
    kind: DataKind = None,
    columns: Columns = None,
    limit: Limit = None,
    seed: Seed = 0,
    alphas: Annotated[str, Option(help="Such as 1,2,3. By default five, from KL.")] = "",
    heads: Annotated[str, Option(help="Values of K, such as 16,48. By default four.")] = "",
    direction: settings.Along = "mass-mean",
    selection: settings.Selecting = "heads",
    best: Annotated[
        bool, Option("--best", help="Pick the best cell, and evaluate it on test questions.")
    ] = False,
    max_kl: Annotated[
        float | None, Option(help="The pick's KL budget, by default 0.5. Implies --best.")
    ] = None,
    goal: Annotated[
        Goal | None, Option(help="What the pick is best at, by default mc2. Implies --best.")
    ] = None,
    folds: settings.Folds = False,
    primer: settings.Primer = False,
    on: settings.On = None,
    questions: settings.Questions = None,
    text: settings.Text = None,
    judge: settings.Judge = None,
    prompt: settings.Prompt = "qa",
    system: settings.System = "",
    control: settings.Control = True,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Score an α × K grid on validation questions. Run it again to resume."""
    protocol = settings.with_files_read(
        Protocol(
            folds=folds,
            primer=primer,
            on=on,
            questions=questions,
            text=text,
            judge=judge,
            prompt=prompt,
            control=control,
            system=system,
        )
    )
    best = best or max_kl is not None or goal is not None
    goal = goal or ("true_info" if judge and not best else "mc2")
    grid = Grid.parse(alphas, heads, direction=direction, selection=selection, goal=goal)
    grid.check(protocol)
    check_budget(budget := DEFAULT_BUDGET if max_kl is None else max_kl)
    finish = _reporter(out, as_json)
    with progress_bar() as progress:
        data = settings.data_for(direction, data, columns)
        study = itiviz.build(model, data, kind=kind, limit=limit, seed=seed, progress=progress)
        if best:
            result = itiviz.find_best(study, grid, protocol, max_kl=budget, progress=progress)
        else:
            result = itiviz.sweep(study, grid, protocol, progress=progress)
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
        record = agreement.measure(
            name, Path(os.path.expanduser(folder)), limit, resident.load, progress
        )
    show(as_json, record, agreement.agreement_text(record))
