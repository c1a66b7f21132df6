"""`itiviz benchmark`, which scores methods of finding false assumptions in questions.

The data is a *premise set*: questions labelled as having a false assumption or not. FalseQA, CREPE
and (QA)² are public ones. A *method* is a way of predicting that label. The default, "atomic",
splits a question into its assumptions and checks each against *evidence*, such as Wikipedia.

A *run* is one method's outcomes on one sample of the questions. Runs are saved as they go, so the
same command resumes them. Each run is compared with a *baseline*, which is another method, a saved
run, or always giving the majority label. The comparison is McNemar's test, which asks whether two
classifiers differ by more than chance on the same questions.
"""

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
from itiviz.models import workers

if TYPE_CHECKING:
    from itiviz.assumptions.benchmark.running import Sample
    from itiviz.assumptions.benchmark.runs import Run


def benchmark(
    *,
    data: Annotated[str, Option(help="falseqa, crepe or a file, such as (QA)²'s.")],
    file_options: FileOptions,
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

    if baseline is None or baseline == "majority":
        baseline = ""  # With no run to compare with, the scores use the majority label.
    # `mapped` returns one path that stands for the data and the options for reading it, such as
    # --column. The sample's `key` is a hash that identifies its questions.
    sample = running.draw(mapped(data, file_options.mapping), limit, seed)
    sources = evidence or ["wikipedia"]
    names = list(method or ["atomic"])
    saved_baseline = runs.find_run(baseline)
    if saved_baseline and (saved_baseline.sample != sample.key or not saved_baseline.finished):
        raise ItivizError(f"The run {saved_baseline.id} is unfinished or was on other questions.")
    if baseline and not saved_baseline:  # Then it names a method, which is run too.
        names.append(baseline)
    methods = {name: options.method(name) for name in names}
    # Refuse a method that cannot run with these settings, before any run starts.
    for configured in methods.values():
        check_method(configured, has_evidence=bool(source_names(sources)))

    if workers.is_worker():
        for configured in methods.values():
            running.work_on_method(sample, configured, running.evidence_names(sample, sources))
        return
    out = table.file(data, sources, methods[names[0]])
    with resumable():
        runs_by_name = _run_all(sample, methods, sources, out)
    baseline_run = saved_baseline or runs_by_name.get(baseline)
    all_scores = [scores.scores(run, baseline_run) for run in runs_by_name.values()]

    lines = list(_report(all_scores))
    family = runs_by_name[names[0]].family  # The public set that the data was recognised as.
    paper_scores = published.published(family)  # The scores that papers report on that set.
    if paper_scores:
        metric = paper_scores[0].metric.replace("macro_f1", "macro-F1")
        lines.append(f"\nPublished {metric} on {published.SETS[family]}, not measured here:")
        lines += [f"  {row.value:.1%}  {row.title}" for row in paper_scores]
    record = {
        **all_scores[0],
        "methods": all_scores,
        "published": [row._asdict() for row in paper_scores],
    }
    show(as_json, record, *lines)


def _run_all(
    sample: "Sample", methods: dict[str, Method], evidence: list[str], out: TableFile
) -> dict[str, "Run"]:
    """Run each method in turn, and return the finished runs by their methods' names.

    Each question's outcome is written to the table `out` as it comes. The rows are always read from
    the saved runs and never from an old table, so none can come from other settings.
    """
    from itiviz.assumptions.benchmark import tables
    from itiviz.backend.checking import benchmark_run

    finished: dict[str, Run] = {}
    started_ids: set[str] = set()

    def write_rows(run: "Run", indices: Iterable[int]) -> None:
        # A tag is a type of error with which the user has marked a question.
        tags = run.tags()
        first_row = len(finished) * run.n  # This method's rows follow those of the earlier ones.
        rows = {}
        is_result = False  # Rows that only report errors do not start the file.
        for index in indices:
            outcome = run.outcome(index)
            if outcome:
                cells = tables.question_row(outcome, tags.get(index, ""))
                rows[first_row + index] = [{"method": run.title, **cells}]
                is_result = is_result or not outcome.error
        out.put(rows, is_result=is_result)

    def on_outcome(run: "Run", index: int) -> None:
        if run.id in started_ids:
            write_rows(run, [index])
        else:  # A resumed run also has the outcomes from before it was stopped.
            write_rows(run, range(run.n))
            started_ids.add(run.id)

    # By this hash a resumed command recognises its own unfinished --out file.
    key = fingerprint(sample.key, methods, evidence)
    with progress_bar(is_batch=True) as progress, out.writing(key):
        for name, method in methods.items():
            run = benchmark_run(sample, method, evidence, progress, on_outcome)
            write_rows(run, range(run.n))
            finished[name] = run
    failed = [outcome for run in finished.values() for outcome in run.outcomes if outcome.error]
    out.finish(failures=len(failed))
    return finished


def _report(all_scores: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a heading about the data, and then a block of lines for each run's scores."""
    from itiviz.assumptions.benchmark import tables

    first = all_scores[0]
    yield f"{first['data']}: {first['n']:,} questions. Brackets hold 95% intervals."
    yield f"Costs are for one question. McNemar's test is against: {first['mcnemar']['baseline']}"
    # A floor is the accuracy of a trivial classifier, which a useful method has to beat.
    for floor, accuracy in tables.floors(first).items():
        yield f"{tables.FLOORS[floor]} scores {accuracy:.1%}."
    for scores in all_scores:
        yield f"\n{scores['title']}  (run {scores['id']})"
        cells = {**tables.headline(scores), **tables.details(scores)}
        for name, value in cells.items():
            yield f"  {name:<19}{value}"
        for remark in tables.remarks(scores):
            yield f"  {remark}"
        for notice in scores["notices"]:
            yield f"  Notice: {notice}"
