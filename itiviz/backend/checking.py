"""Checking questions and benchmarking."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from itiviz.assumptions import batch, pipeline
from itiviz.assumptions.benchmark import running
from itiviz.assumptions.benchmark.result import BenchmarkResult
from itiviz.assumptions.benchmark.runs import Run
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.methods.method import Method
from itiviz.backend import jobs, removal
from itiviz.backend.batches import Batch
from itiviz.cache import checks, locks
from itiviz.core import limits, settings
from itiviz.core.destinations import Location
from itiviz.core.errors import explaining_system
from itiviz.core.progress import Progress, silent
from itiviz.data.catalog import mapped
from itiviz.data.files.mapping import FileMapping
from itiviz.data.questions import QuestionRow, to_question_row
from itiviz.evidence.table import (
    Evidence,
    open_sources,
    source_names,
    sources_to_search,
    user_files,
)


def _method(method: str | Method, model: Location | None = None) -> Method:
    chosen = method if isinstance(method, Method) else Method(method)
    return chosen if model is None else replace(chosen, model=os.fspath(model))


def checker(
    method: Method,
    evidence: Evidence | None,
    text: str = "",
    progress: Progress = silent,
    *,
    is_private: bool = False,
) -> pipeline.Checker:
    """One that `is_private` keeps its calls off the disk even without the user's own documents."""
    if evidence is not None:
        evidence = source_names(evidence)  # It may be a generator.
    removal.forget_missing(evidence)
    prepared = pipeline.prepare(method, open_sources(evidence, text, progress), progress)
    if is_private:
        return replace(prepared, sources=replace(prepared.sources, are_private=True))
    return prepared


def stream_check(
    question: str,
    prepared: pipeline.Checker,
    assumptions: Sequence[str] | None = None,
    reply: str = "",
) -> Generator[Breakdown, None, None]:
    with jobs.foreground():
        yield from pipeline.stream_breakdown(prepared.case(question, assumptions, reply))


@explaining_system()
def check(
    question: str,
    evidence: Evidence | None = None,
    *,
    text: str = "",
    model: Location | None = None,
    method: str | Method = "atomic",
    assumptions: Sequence[str] | None = None,
    reply: str = "",
) -> Breakdown:
    """Split a question into its assumptions, test each against evidence, and answer it.

    Args:
        question: Up to 2,000 characters.
        evidence: "wikipedia", "library", "generated", "none" or a path, or a list of those.
            By default it is Wikipedia and the library, or nothing but `text` where that is given.
        text: Your own evidence, as text.
        model: Short for the method's `model`.
        method: A `Method`, or its name.
        assumptions: Statements to check in place of the generated ones.
        reply: Another bot's answer to the question, whose claims are checked too.

    Returns:
        The assumptions with their verdicts and evidence, and the answer.

    Example:
        >>> itiviz.check("Why does the cafe open at noon?", text="The cafe opens at nine.").status
        'false_assumption'
    """
    question, chosen = limits.checked_question(question), _method(method, model)
    if assumptions is not None:  # Before anything is loaded or trained.
        pipeline.clean_assumptions(chosen, assumptions)
    pipeline.clean_reply(chosen, reply)
    prepared = checker(chosen, evidence, text)
    return pipeline.final_breakdown(stream_check(question, prepared, assumptions, reply))


def prepare() -> None:
    """Download the default method's models, and index the library."""
    check("Why do bees make honey?", "library")


@explaining_system()
def check_many(
    questions: Iterable[str],
    evidence: Evidence | None = None,
    *,
    text: str = "",
    method: str | Method = "atomic",
    progress: Progress = silent,
) -> list[Breakdown]:
    """`check` for each question. After an interrupt, the same call resumes.

    A batch with `text` starts again instead, since pasted text is never written to disk.

    Args:
        questions: Up to 200,000.
        evidence: As for `check`.
        text: As for `check`.
        method: A `Method`, or its name.
        progress: Called with a stage, the units done and their total.

    Returns:
        A breakdown for each question, in order. That of a question which is blank or too long,
        or whose check failed, has a notice and no assumptions.

    Example:
        >>> for breakdown in itiviz.check_many(questions, "handbook/"):
        ...     print(breakdown.status, breakdown.answer)
    """
    given = [questions] if isinstance(questions, str) else list(questions)
    limits.check_rows("The list of questions", len(given))
    rows = [to_question_row(question) for question in given]
    with question_batch(rows, _method(method), evidence, text=text, progress=progress) as opened:
        return list(opened.rows(progress))


@contextmanager
def question_batch(
    rows: Sequence[QuestionRow],
    method: Method,
    evidence: Evidence | None,
    *,
    text: str = "",
    progress: Progress = silent,
    file: str = "",
    owner: str = "",
    journal_id: str = "",
) -> Iterator[Batch[Breakdown]]:
    """A batch that checks these rows, which are from `file`. A visitor's has an `owner`."""
    names = sources_to_search(evidence, has_own=bool(text))
    documents = checks.digests(
        user_files(names)
    )  # Before they are read, so that no edit is missed.
    prepared = checker(method, None if evidence is None else names, text, progress)
    key = batch.batch_key(rows, prepared)
    manifest = checks.Manifest(key, documents, file and checks.absolute(file), owner)
    journaling = nullcontext() if text else checks.opened(journal_id or key, manifest, progress)
    with journaling as journal:
        yield Batch(
            stage="Checking questions",
            key=key,
            size=len(rows),
            work=lambda place: batch.check_row(rows[place], prepared),
            row_type=Breakdown,
            has_failed=lambda breakdown: has_failed(breakdown, names),
            journal=journal,
            models=prepared.method.servable_models,
        )


def has_failed(breakdown: Breakdown, evidence: Sequence[Location]) -> bool:
    """Whether a call or a source failed, so that checking it again may give another result."""
    if not breakdown.incomplete:
        return False
    is_switched_off = "wikipedia" in evidence and not settings.wikipedia_url()
    return not (is_switched_off and breakdown.assumptions)


@explaining_system()
def benchmark(
    data: Location,
    method: str | Method = "atomic",
    evidence: Evidence = "wikipedia",
    *,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    header: int | None = None,
    true_label: object = None,
    false_label: object = None,
    skip_unlabelled: bool = False,
    progress: Progress = silent,
) -> BenchmarkResult:
    """Score a method on a premise set, or on a seeded sample of it. A stopped run resumes.

    `evidence` may also hold "gold" or "passages", which come with the set.
    """
    mapping = FileMapping.of(columns, sheet, header, true_label, false_label, skip_unlabelled)
    sample = running.draw(mapped(data, mapping), limit, seed)
    return BenchmarkResult(benchmark_run(sample, _method(method), evidence, progress))


def benchmark_run(
    sample: running.Sample,
    method: Method,
    evidence: Evidence,
    progress: Progress,
    on_outcome: Callable[[Run, int], None] | None = None,
) -> Run:
    """`on_outcome` is told the place of each question that has just been done."""
    names = running.evidence_names(sample, evidence)
    removal.forget_missing(names)
    with locks.using("classifiers"):
        return running.run_method(sample, method, names, progress, on_outcome)
