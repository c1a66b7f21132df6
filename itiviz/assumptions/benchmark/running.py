"""Running a benchmark: one method of checking assumptions, on a sample of labelled questions.

1. `draw` takes a seeded sample from a premise set: a data set whose questions are labelled as
   having a false assumption or not.
2. `run_method` loads the method as a `Checker`. It finds the saved record of this benchmark, a
   `Run`, or starts a new one.
3. Each question is checked and saved by itself, so a stopped run resumes.

A set may bring its own evidence for each question, such as the "gold" passage that settles it.
Those sources are FROM_THE_SET, and all others are opened once for the whole run.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from itiviz.assumptions.answering.writing import stream_interpretation
from itiviz.assumptions.benchmark import quotes, run_ids
from itiviz.assumptions.benchmark.runs import Inputs, Outcome, Run, find_run
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.pipeline import Checker, final_breakdown, prepare, stream_verdicts
from itiviz.assumptions.second_opinion import fitting
from itiviz.cache import locks, store
from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.data.catalog import read_data
from itiviz.data.dataset import Dataset, Row, overlap
from itiviz.evidence.collection import Collection
from itiviz.evidence.sources import Sources
from itiviz.evidence.table import (
    FOR_BENCHMARKS,
    FROM_THE_SET,
    SOURCES,
    Evidence,
    open_sources,
    source_names,
)
from itiviz.models import workers


@dataclass(frozen=True)
class Sample:
    """The questions of one benchmark. `data` is their set's name, or its file's path."""

    data: str
    dataset: Dataset
    seed: int

    @property
    def name(self) -> str:
        return Path(self.data).name

    @property
    def key(self) -> str:
        """A hash of the questions and labels. Runs that share it can be compared."""
        return fingerprint([(row.question, row.label) for row in self.dataset.rows])


def draw(data: str, limit: int | None, seed: int) -> Sample:
    """Draw `limit` rows at random, or all of them. A smaller sample lies within a larger one."""
    dataset = read_data(data, kind="premise")
    limits.check_range("The seed", seed, 0, limits.SEED)
    seed = limits.whole_number("The seed", seed)
    if limit is not None:
        limits.check_range("The limit", limit, 1, limits.ROWS)
        limit = limits.whole_number("The limit", limit)
    shuffled = np.random.default_rng(seed).permutation(len(dataset.rows))
    rows = tuple(dataset.rows[index] for index in sorted(shuffled[:limit]))
    limits.check_questions([row.question for row in rows])
    return Sample(os.fspath(data), replace(dataset, rows=rows), seed)


def evidence_names(sample: Sample, evidence: Evidence) -> list[str]:
    """Check the evidence that was asked for, and return the names of the sources to use.

    Where the set brings a replacement for a source, that is used: its saved search results take the
    place of Wikipedia.
    """
    in_the_set = [
        name for name in FROM_THE_SET if _count_lacking(sample, name) < len(sample.dataset.rows)
    ]
    names = []
    for source in source_names(evidence):
        name = os.fspath(source)
        if name in SOURCES and name not in FOR_BENCHMARKS:
            raise ItivizError(f"The {name} is a model-written sample, so no benchmark may use it.")
        if name in FROM_THE_SET and name not in in_the_set:
            raise ItivizError(f"{sample.name} has no {name} evidence. Choose another source.")
        if name in SOURCES and SOURCES[name].stand_in in in_the_set:
            name = str(SOURCES[name].stand_in)
        if name not in names:
            names.append(name)
    return names


def run_method(
    sample: Sample,
    method: Method,
    evidence: list[str],
    progress: Progress,
    on_outcome: Callable[[Run, int], None] | None = None,
) -> Run:
    """Check every question that the saved run lacks, or on which it failed, and return the run.

    `evidence` comes from `evidence_names`. `on_outcome` is called with the run and a question's
    index once that question is saved.
    """
    job = _prepare_job(sample, method, evidence, progress)
    run, sources = job.run, job.sources
    inputs = Inputs(sample.data, tuple(sources.documents))  # The files that the run has text from.

    if not run.pending_indexes() and find_run(run.id) and run.finished:
        # The run is complete, but its files may have moved since, so record where they are now.
        with suppress(store.UnwritableError):
            run.save_inputs(inputs)
        workers.announce(run.id, [])
        return run  # Needs no lock, so the cache may be read-only.
    run = replace(run)  # A copy, which has not yet cached its list of outcomes.

    with _writing_to(run, progress):
        pending = run.pending_indexes()
        done = run.n - len(pending)
        progress(f"Running {method.name}", done, run.n)
        run.save()
        run.save_inputs(inputs)
        models = job.checker.method.servable_models
        workers.announce(run.id, pending)
        saved = workers.results_of(run.id, job.outcome, run.save_outcome, pending, Outcome, models)
        for index, _ in zip(pending, saved, strict=True):
            if on_outcome:
                on_outcome(run, index)
            done += 1
            progress(f"Running {method.name}", done, run.n)
        if not run.finished:
            raise ItivizError("Some of the run's files were deleted meanwhile. Run it again.")
    # Only a check that failed has no assumptions at all.
    if not any(outcome.breakdown.assumptions for outcome in run.outcomes):
        raise ItivizError(f"Every question failed. {run.outcomes[0].error}")
    return run


def work_on_method(sample: Sample, method: Method, evidence: list[str]) -> None:
    """Under torchrun, check some of the questions for the first process's `run_method`."""
    job = _prepare_job(sample, method, evidence, silent)
    workers.work_on(job.run.id, job.outcome)


@dataclass(frozen=True)
class _Job:
    """A run with what is needed to check its questions. All of them share the `sources`."""

    run: Run
    sample: Sample
    checker: Checker
    evidence: list[str]
    sources: Sources

    def outcome(self, index: int) -> Outcome:
        row = self.sample.dataset.rows[index]
        sources = _sources_for(row, self.evidence, self.sources)
        return _outcome(row, replace(self.checker, sources=sources))


def _prepare_job(sample: Sample, method: Method, evidence: list[str], progress: Progress) -> _Job:
    if not method.has_step("retrieve"):
        evidence = []
    # `witnesses` adds a second opinion from probes on attention heads, which no figure here uses.
    method = replace(method, witnesses=False)
    notices = [
        *sample.dataset.warnings,
        *_missing_evidence_notices(sample, evidence),
        *_training_overlap_notices(sample, method),
    ]
    shared_names = [name for name in evidence if name not in FROM_THE_SET]
    sources = open_sources(shared_names, progress=progress)
    if sources.notices:
        raise ItivizError(sources.notices[0])
    # `prepare` must know whether there is any evidence, so it gets the first question's sources.
    first_sources = _sources_for(sample.dataset.rows[0], evidence, sources)
    checker = prepare(method, first_sources, progress)
    run = _find_or_start_run(sample, checker, evidence, sources, [*notices, *sources.skipped])
    return _Job(run, sample, checker, evidence, sources)


@contextmanager
def _writing_to(run: Run, progress: Progress) -> Iterator[None]:
    """Keep others from running or removing this run within the block."""

    def report_waiting() -> None:
        progress("Waiting for the same run elsewhere", 0, 0)

    try:
        with locks.using(run.id), locks.locked(run.id, report_waiting):
            yield
    finally:
        # Delete the saved quotes from any document that was removed while the run was locked.
        quotes.forget_missing()


def _find_or_start_run(
    sample: Sample, checker: Checker, evidence: list[str], sources: Sources, notices: list[str]
) -> Run:
    """Return the saved run with these inputs, or else a new one, which is not saved yet."""
    run_id = run_ids.run_id(sample.dataset.rows, checker, evidence, sources)
    saved = find_run(run_id)
    if saved:
        return saved
    return Run(
        id=run_id,
        sample=sample.key,
        data=sample.name,
        family=sample.dataset.family,
        n=len(sample.dataset.rows),
        seed=sample.seed,
        method=asdict(checker.method),
        models=run_ids.model_labels(checker, evidence),
        evidence=[Path(name).name for name in evidence],
        notices=notices,
        created=datetime.now(UTC).isoformat(),
        documents=_document_hashes(evidence, sources),
    )


def _document_hashes(evidence: list[str], sources: Sources) -> dict[str, str]:
    """Return the key of each of the user's files and folders. They were opened in this order."""
    names = [Path(name).name for name in evidence if name not in SOURCES]
    keys = [source.key for source in sources.opened if isinstance(source, Collection)]
    return dict(zip(names, keys, strict=True))


def _sources_for(row: Row, evidence: list[str], shared: Sources) -> Sources:
    """Add the evidence that the set brings for this row to the sources that all rows share."""
    sources = shared
    for name, make_sources in FROM_THE_SET.items():
        if name in evidence:
            sources = sources + make_sources(row.annotation)
    return sources


def _outcome(row: Row, checker: Checker) -> Outcome:
    """Check one question. If a model call fails, the outcome holds what was done by then."""
    method = checker.method
    annotation = row.annotation
    case = checker.case(row.question)
    breakdown = Breakdown(row.question)
    labelled = []
    error = ""
    try:
        breakdown = replace(final_breakdown(stream_verdicts(case)), stage="done")
        if method.has_step("interpret") and breakdown.has_false_assumption:
            # This method has a model say what is wrong. No other writes an answer in a benchmark.
            answer = list(stream_interpretation(case))[-1]
            breakdown = replace(breakdown, answer=answer)
        usage = case.caller.usage  # Taken here, so that the checks below do not count in the cost.
        # Some sets also label single assumptions. Those are judged too, to be scored separately,
        # if the method splits questions into assumptions and uses no probe on attention heads.
        if method.has_step("decompose") and not method.has_step("read_heads"):
            for text, is_false in annotation.assumptions:
                labelled.append((is_false, case.validate(Assumption(text)).verdict))
    except CallError as failure:
        usage = case.caller.usage
        labelled = []
        error = str(failure)
    return Outcome(
        label=row.label,
        breakdown=breakdown,
        usage=usage,
        gold=annotation.gold,
        flaw=annotation.flaw,
        error=error,
        labelled=tuple(labelled),
    )


def _count_lacking(sample: Sample, source_name: str) -> int:
    """Count the questions for which the set brings no evidence of this name."""
    return sum(not getattr(row.annotation, source_name) for row in sample.dataset.rows)


def _missing_evidence_notices(sample: Sample, evidence: list[str]) -> list[str]:
    notices = []
    for name in evidence:
        if name not in FROM_THE_SET:
            continue
        lacking = _count_lacking(sample, name)
        if lacking:
            notices.append(f"Questions with no {name} evidence: {lacking:,}.")
    return notices


def _training_overlap_notices(sample: Sample, method: Method) -> list[str]:
    """Count the questions that the method was trained on, and refuse a sample of mostly those.

    A question's twin is the same question with its premise made true, or made false.
    """
    if method.has_step("classify"):
        training_sets = supervised.training_sets(method.train)
    else:
        training_sets = fitting.training_sets(method)
    training_rows = [row for dataset in training_sets for row in dataset.rows]
    if not training_rows:
        return []
    same, twins = overlap(sample.dataset.rows, training_rows)
    if same > len(sample.dataset.rows) / 2:
        raise ItivizError(f"Most questions of {sample.name} are in the training data.")
    notices = []
    if same:
        notices.append(f"Questions that are also in the training data: {same:,}.")
    if twins:
        notices.append(f"Questions whose twin is in the training data: {twins:,}.")
    return notices
