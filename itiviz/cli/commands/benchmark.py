"""The command that compares checking methods on a premise set."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.pipeline import check_method
from itiviz.cache.keys import fingerprint
from itiviz.cli.options.checking import METHOD_HELP, MethodOptions, TableOptions
from itiviz.cli.options.common import FileOptions, Json
from itiviz.cli.output import progress_bar, resumable, show
from itiviz.cli.table_file import TableFile
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.evidence.table import FOR_BENCHMARKS, source_names

if TYPE_CHECKING:
    from itiviz.assumptions.benchmark.running import Sample
    from itiviz.assumptions.benchmark.runs import Run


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
    from itiviz.assumptions.benchmark import published, running, runs, scores

    baseline = None if baseline == "majority" else baseline
    original, data = data, mapped(data, reading.mapping)
    sample, sources = running.draw(data, limit, seed), evidence or ["wikipedia"]
    rival = runs.find_run(baseline or "")
    if rival and (rival.sample != sample.key or not rival.finished):
        raise ItivizError(f"The run {rival.id} is unfinished or was on other questions.")
    names = [*(method or ["atomic"]), *filter(None, [None if rival else baseline])]
    chosen = {name: options.method(name) for name in names}
    out = table.file(original, sources, chosen[names[0]])
    for each in chosen.values():
        check_method(each, has_evidence=bool(source_names(sources)))
    with resumable():
        done = _run_all(sample, chosen, sources, out)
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


def _run_all(
    sample: "Sample", methods: dict[str, Method], evidence: list[str], out: TableFile
) -> dict[str, "Run"]:
    """The file's rows are always those of the saved runs, so none is from other settings."""
    from itiviz.assumptions.benchmark import tables
    from itiviz.backend.checking import benchmark_run

    done: dict[str, Run] = {}
    begun: set[str] = set()

    def put(run: "Run", places: Iterable[int]) -> None:
        tags, first = run.tags(), len(done) * run.n
        rows, is_result = {}, False
        for place in places:
            outcome = run.outcome(place)
            if outcome:
                cells = tables.question_row(outcome, tags.get(place, ""))
                rows[first + place] = [{"method": run.title, **cells}]
                is_result = is_result or not outcome.error
        out.put(rows, is_result=is_result)

    def on_outcome(run: "Run", place: int) -> None:
        """The first also brings the rows that a stopped run had done."""
        put(run, [place] if run.id in begun else range(run.n))
        begun.add(run.id)

    key = fingerprint(sample.key, methods, evidence)
    with progress_bar(is_batch=True) as progress, out.writing(key):
        for name, method in methods.items():
            run = benchmark_run(sample, method, evidence, progress, on_outcome)
            put(run, range(run.n))
            done[name] = run
    out.finish(failures=sum(bool(each.error) for run in done.values() for each in run.outcomes))
    return done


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
