"""Checking questions and benchmarking."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import replace

from itiviz.assumptions import batch, pipeline
from itiviz.assumptions.benchmark import running
from itiviz.assumptions.benchmark.result import BenchmarkResult
from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.methods.method import Method
from itiviz.backend import jobs
from itiviz.cache import locks
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import explaining_system
from itiviz.core.progress import Progress, silent
from itiviz.data.catalog import mapped
from itiviz.data.files.mapping import FileMapping
from itiviz.evidence.table import Evidence, open_sources


def _method(method: str | Method, model: Location | None = None) -> Method:
    chosen = method if isinstance(method, Method) else Method(method)
    return chosen if model is None else replace(chosen, model=os.fspath(model))


def checker(
    method: Method, evidence: Evidence | None, text: str = "", progress: Progress = silent
) -> pipeline.Checker:
    return pipeline.prepare(method, open_sources(evidence, text, progress), progress)


def stream_check(
    question: str,
    prepared: pipeline.Checker,
    assumptions: Sequence[str] | None = None,
    reply: str = "",
) -> Generator[Breakdown, None, None]:
    with jobs.foreground():
        yield from pipeline.break_down(prepared.case(question, assumptions, reply))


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

    `evidence` holds "wikipedia", "library", "generated", "none" or paths, and `text` is further
    evidence. `model` is short for the method's. `assumptions` replace those it would generate.
    `reply` is another bot's answer to the question, whose claims are checked too.
    """
    question, chosen = limits.checked_question(question), _method(method, model)
    if assumptions is not None:  # Before anything is loaded or trained.
        pipeline.checked_assumptions(chosen, assumptions)
    pipeline.checked_reply(chosen, reply)
    prepared = checker(chosen, evidence, text)
    return pipeline.last(stream_check(question, prepared, assumptions, reply))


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
    """`check` for each question. One that fails has a notice and no assumptions."""
    listed = [questions] if isinstance(questions, str) else list(questions)
    limits.check_questions(listed)
    return list(
        batch.check_all(listed, checker(_method(method), evidence, text, progress), progress)
    )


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
    chosen, sample = _method(method), running.draw(mapped(data, mapping), limit, seed)
    names = running.evidence_names(sample, evidence)
    with locks.using("classifiers"):
        return BenchmarkResult(running.run_method(sample, chosen, names, progress))
