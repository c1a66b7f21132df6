"""The command that compares checking methods on a premise set."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

import itiviz
from itiviz.assumptions.pipeline import check_method
from itiviz.cli.options.checking import METHOD_HELP, MethodOptions, TableOptions
from itiviz.cli.options.common import FileOptions, Json
from itiviz.cli.output import progress_bar, show
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.evidence.table import DEFAULT_EVIDENCE, FOR_BENCHMARKS, listed


def benchmark(
    *,
    data: Annotated[str, Option(help="falseqa, crepe or a file, such as (QA)²'s.")],
    reading: FileOptions,
    method: Annotated[list[str] | None, Option(help=f"{METHOD_HELP} Repeatable.")] = None,
    evidence: Annotated[
        list[str] | None,
        Option(
            help=f"{', '.join(FOR_BENCHMARKS)}, none or a path. Repeatable; by default the first."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(help="A method or a saved run's id, for McNemar's test. By default the majority."),
    ] = None,
    limit: Annotated[int | None, Option(help="Use a seeded sample of this many questions.")] = None,
    seed: Annotated[int, Option(help="Seeds the sample.")] = 0,
    table: TableOptions,
    options: MethodOptions,
    as_json: Json = False,
) -> None:
    """Score checking methods on a premise set. A stopped run resumes."""
    from itiviz.assumptions.benchmark import published, running, runs, scores, tables

    baseline = None if baseline == "majority" else baseline
    original, data = data, mapped(data, reading.mapping)
    rival = runs.find_run(baseline or "")
    if rival and (rival.sample != running.draw(data, limit, seed).key or not rival.finished):
        raise ItivizError(f"The run {rival.id} is unfinished or was on other questions.")
    names = [*(method or ["atomic"]), *filter(None, [None if rival else baseline])]
    chosen = {name: options.method(name) for name in names}
    table.check(original, *evidence or (), *chosen[names[0]].inputs)
    for each in chosen.values():
        check_method(each, has_evidence=bool(listed(evidence or DEFAULT_EVIDENCE)))
    with progress_bar() as progress:
        done = {
            name: itiviz.benchmark(
                data, each, evidence or "wikipedia", limit=limit, seed=seed, progress=progress
            ).run
            for name, each in chosen.items()
        }
    table.write(
        [{"method": run.title, **row} for run in done.values() for row in tables.question_rows(run)]
    )
    figures = [scores.scores(run, rival or done.get(baseline or "")) for run in done.values()]
    family = done[names[0]].family
    paper = published.published(family)
    lines = [*_report(figures)]
    if paper:
        metric = paper[0].metric.replace("macro_f1", "macro-F1")
        lines.append(f"\nPublished {metric} on {published.SETS[family]}, not measured here:")
        lines += (f"  {row.value:.1%}  {row.title}" for row in paper)
    record = {**figures[0], "methods": figures, "published": [row._asdict() for row in paper]}
    show(as_json, record, *lines)


def _report(figures: list[dict[str, Any]]) -> Iterator[str]:
    from itiviz.assumptions.benchmark import tables

    first = figures[0]
    yield f"{first['data']}: {first['n']:,} questions. Brackets hold 95% intervals."
    yield f"Costs are for one question. McNemar's test is against: {first['mcnemar']['baseline']}"
    yield from (f"{tables.FLOORS[k]} scores {v:.1%}." for k, v in tables.floors(first).items())
    for scores in figures:
        yield f"\n{scores['title']}  (run {scores['id']})"
        cells = {**tables.headline(scores), **tables.details(scores)}
        yield from (f"  {name:<19}{value}" for name, value in cells.items())
        yield from (f"  {remark}" for remark in tables.remarks(scores))
        yield from (f"  Notice: {notice}" for notice in scores["notices"])
