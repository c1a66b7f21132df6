"""Running a method over a sample, question by question, so that a stopped run resumes."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np

from itiviz.assumptions.answering.writing import stream_interpretation
from itiviz.assumptions.benchmark import quotes
from itiviz.assumptions.benchmark.runs import Inputs, Outcome, Run, find_run
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.checker_key import checker_key
from itiviz.assumptions.decomposing import notation
from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.pipeline import Checker, final_breakdown, prepare, stream_verdicts
from itiviz.assumptions.second_opinion import fitting
from itiviz.cache import kinds, locks, store
from itiviz.cache.keys import fingerprint
from itiviz.core import limits, settings
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress
from itiviz.data.catalog import read_data
from itiviz.data.dataset import Dataset, Row
from itiviz.evidence.sources import Sources
from itiviz.evidence.table import (
    FOR_BENCHMARKS,
    FROM_THE_SET,
    SOURCES,
    Evidence,
    open_sources,
    source_names,
)
from itiviz.models.clients.calls import Caller, adapter_key, map_calls
from itiviz.models.handles import ModelKind

_KINDS: dict[str, ModelKind] = {"embedder": "embedding", "reranker": "reranker", "reader": "reader"}


@dataclass(frozen=True)
class Sample:
    """`data` is the set's name or its file's path."""

    data: str
    dataset: Dataset
    seed: int

    @property
    def name(self) -> str:
        return Path(self.data).name

    @property
    def key(self) -> str:
        return fingerprint([(row.question, row.label) for row in self.dataset.rows])


def draw(data: str, limit: int | None, seed: int) -> Sample:
    """Exactly `limit` rows, where the set has as many. A smaller sample lies within a larger."""
    dataset = read_data(data, kind="premise")
    limits.check_range("The seed", seed, 0, limits.SEED)
    limits.check_range("The limit", 1 if limit is None else limit, 1, limits.ROWS)
    seed, limit = (
        limits.whole_number("The seed", seed),
        limit and limits.whole_number("The limit", limit),
    )
    chosen = sorted(np.random.default_rng(seed).permutation(len(dataset.rows))[:limit])
    rows = tuple(dataset.rows[i] for i in chosen)
    limits.check_questions([row.question for row in rows])
    return Sample(os.fspath(data), replace(dataset, rows=rows), seed)


def evidence_names(sample: Sample, evidence: Evidence) -> list[str]:
    """With a set's own evidence in place of the source that it stands in for."""
    own = [n for n in FROM_THE_SET if any(getattr(r.annotation, n) for r in sample.dataset.rows)]
    names = [os.fspath(name) for name in source_names(evidence)]
    for name in names:
        if name in SOURCES and name not in FOR_BENCHMARKS:
            raise ItivizError(f"The {name} is a model-written sample, so no benchmark may use it.")
        if name in FROM_THE_SET and name not in own:
            raise ItivizError(f"{sample.name} has no {name} evidence. Choose another source.")
    replaced = {name: each.stand_in for name, each in SOURCES.items() if each.stand_in in own}
    return list(dict.fromkeys(replaced.get(name, name) for name in names))


def run_method(
    sample: Sample,
    method: Method,
    names: list[str],
    progress: Progress,
    on_outcome: Callable[[Run, int], None] | None = None,
) -> Run:
    """Questions that failed, or whose source did, are tried again each time.

    `on_outcome` gets the run and a question's place in it, once that question is saved.
    """
    names, rows = names if method.has_step("retrieve") else [], sample.dataset.rows
    method = replace(method, witnesses=False)
    notices = [*sample.dataset.warnings, *_gaps(sample, names), *_overlap(sample, method)]
    sources = open_sources([name for name in names if name not in FROM_THE_SET], progress=progress)
    if sources.notices:
        raise ItivizError(sources.notices[0])
    checker = prepare(method, _sources_for(rows[0], names, sources), progress)
    run = _described(sample, checker, names, sources, [*notices, *sources.skipped])

    def work(index: int) -> int:
        row = rows[index]
        run.keep(index, _outcome(row, replace(checker, sources=_sources_for(row, names, sources))))
        return index

    stage, inputs = f"Running {method.name}", Inputs(sample.data, tuple(sources.documents))
    if not run.unsettled() and find_run(run.id) and run.finished:
        with suppress(store.UnwritableError):  # The same files may lie elsewhere now.
            run.keep_inputs(inputs)
        return run  # Needs no lock, so the cache may be read-only.
    run, waiting = replace(run), partial(progress, "Waiting for the same run elsewhere", 0, 0)
    with ExitStack() as stack:
        stack.callback(quotes.forget_missing)  # Last, for a document that is removed meanwhile.
        stack.enter_context(locks.using(run.id))
        stack.enter_context(locks.locked(run.id, waiting))
        todo = run.unsettled()
        progress(stage, run.n - len(todo), run.n)
        run.save()
        run.keep_inputs(inputs)
        working = map_calls(work, todo, *checker.method.servable_models)
        for done, index in enumerate(working, run.n - len(todo) + 1):
            if on_outcome:
                on_outcome(run, index)
            progress(stage, done, run.n)
        if not run.finished:
            raise ItivizError("Some of the run's files were deleted meanwhile. Run it again.")
    if not any(outcome.breakdown.assumptions for outcome in run.outcomes):
        raise ItivizError(f"Every question failed. {run.outcomes[0].error}")
    return run


def _sources_for(row: Row, names: list[str], shared: Sources) -> Sources:
    return sum((of(row.annotation) for name, of in FROM_THE_SET.items() if name in names), shared)


def _outcome(row: Row, checker: Checker) -> Outcome:
    """The cost is that of the verdict. No answer is written, except by `interpret`."""
    case, note = checker.case(row.question), row.annotation
    outcome = Outcome(row.label, Breakdown(row.question), case.caller.usage, note.gold, note.flaw)
    method = checker.method
    try:
        breakdown = final_breakdown(stream_verdicts(case))
        outcome = replace(outcome, breakdown=replace(breakdown, stage="done"))
        if method.has_step("interpret") and breakdown.has_false_assumption:
            *_, answer = stream_interpretation(case)
            outcome = replace(outcome, breakdown=replace(outcome.breakdown, answer=answer))
        outcome = replace(outcome, usage=case.caller.usage)
        given = (
            note.assumptions
            if method.has_step("decompose") and not method.has_step("read_heads")
            else ()
        )
        labelled = ((false, case.validate(Assumption(text)).verdict) for text, false in given)
        return replace(outcome, labelled=tuple(labelled))
    except CallError as error:
        return replace(outcome, error=str(error), usage=case.caller.usage)


def _gaps(sample: Sample, names: list[str]) -> list[str]:
    own = [name for name in names if name in FROM_THE_SET]
    lacking = {n: sum(not getattr(row.annotation, n) for row in sample.dataset.rows) for n in own}
    return [f"Questions with no {name} evidence: {n:,}." for name, n in lacking.items() if n]


def _overlap(sample: Sample, method: Method) -> list[str]:
    from itiviz.data.dataset import overlap

    fine_tunes = method.has_step("classify")
    sets = supervised.training_sets(method.train) if fine_tunes else fitting.training_sets(method)
    if not (training := [row for each in sets for row in each.rows]):
        return []
    same, twins = overlap(sample.dataset.rows, training)
    if same > len(sample.dataset.rows) / 2:
        raise ItivizError(f"Most questions of {sample.name} are in the training data.")
    counts = {"that are also": same, "whose twin is": twins}
    return [f"Questions {how} in the training data: {n:,}." for how, n in counts.items() if n]


def _parts(method: Method, names: list[str]) -> dict[str, str]:
    """The models that have a part in the verdict."""
    if not method.has_step("validate"):
        return {}
    writes = method.has_step("interpret") or any(
        SOURCES[n].is_written for n in names if n in SOURCES
    )
    states = method.has_step("restate") or (names and method.query == "statement")
    parts = {
        "decomposer": (method.has_step("decompose") or states) and method.decomposer,
        "model": writes and method.model,
        "validator": method.validator,
        "embedder": bool(names) and method.embedder,
        "reranker": bool(names) and settings.RERANKING_MODEL,
        "reader": bool(names) and method.has_step("decompose") and settings.READING_MODEL,
    }
    return {part: name for part, name in parts.items() if isinstance(name, str)}


def _key(part: str, name: str, caller: Caller) -> str:
    if (part, name) == ("decomposer", TUNED):
        return fingerprint(caller.handle(settings.CPU_MODEL).key, adapter_key(notation.ADAPTER))
    return caller.handle(name, _KINDS.get(part)).key


def _described(
    sample: Sample, checker: Checker, names: list[str], sources: Sources, notices: list[str]
) -> Run:
    """The saved run that all this describes, or a new one."""
    method, dataset = checker.method, sample.dataset
    if checker.classifier:
        encoder = method.encoder or supervised.SCHEDULES[method.preset].encoder
        sets = " + ".join(Path(name).name for name in method.train)
        paper = ", paper preset" * (method.preset == "paper")
        models = {"classifier": f"{settings.short_name(encoder)} on {sets}{paper}"}
        identity: object = Path(checker.classifier).name
    else:
        parts = _parts(method, names)
        usual = settings.EMBEDDING_MODEL, settings.RERANKING_MODEL, settings.READING_MODEL
        notable = {part: name for part, name in parts.items() if name not in usual}
        if decomposer := parts.get("decomposer"):  # Programs read its language model as "model".
            notable.setdefault("model", settings.CPU_MODEL if decomposer == TUNED else decomposer)
        models = {part: settings.short_name(name) for part, name in notable.items()}
        handles = {part: _key(part, name, Caller(checker.handles)) for part, name in parts.items()}
        caution = method.has_step("decompose") and method.caution
        identity = (handles, method.name, method.k, method.query, method.implicit, caution)
    if premise_probe := checker.probes.premise:
        models["heads"], identity = (
            premise_probe.title,
            (identity, premise_probe.handle.key, premise_probe.joint_probe.key, method.caution),
        )
    evidence = sorted(SOURCES.keys() & names), [source.key for source in sources.opened]
    run_id = kinds.BENCHMARKS.key(checker_key(), dataset.rows, identity, evidence)
    return find_run(run_id) or Run(
        id=run_id,
        sample=sample.key,
        data=sample.name,
        family=dataset.family,
        n=len(dataset.rows),
        seed=sample.seed,
        method=asdict(method),
        models=models,
        evidence=[Path(name).name for name in names],
        notices=notices,
        created=datetime.now(UTC).isoformat(),
    )
