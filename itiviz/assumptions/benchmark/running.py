"""Running a method over a sample, question by question, so that a stopped run resumes."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np

from itiviz.assumptions import heads, supervised
from itiviz.assumptions.answer import interpretation
from itiviz.assumptions.batch import check_lengths
from itiviz.assumptions.benchmark.runs import Outcome, Run, find_run
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.combining import WEIGHTS
from itiviz.assumptions.method import DECOMPOSING, Method
from itiviz.assumptions.pipeline import Checker, last, prepare, verdicts
from itiviz.assumptions.whole import ON_THE_STATEMENT
from itiviz.cache import store
from itiviz.core import limits, settings
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress
from itiviz.data.catalog import read_data
from itiviz.data.dataset import Dataset, Row
from itiviz.data.documents import Document
from itiviz.evidence.collection import collect
from itiviz.evidence.sources import Evidence, Sources, listed, open_sources
from itiviz.models.calls import Load, each
from itiviz.models.handles import identify

_FROM_THE_SET = ("gold", "passages")


@dataclass(frozen=True)
class Sample:
    name: str
    dataset: Dataset
    seed: int

    @property
    def key(self) -> str:
        return store.fingerprint([(row.question, row.label) for row in self.dataset.rows])


def draw(data: str, limit: int | None, seed: int) -> Sample:
    """Exactly `limit` rows, where the set has as many. A smaller sample lies within a larger."""
    dataset = read_data(data, kind="premise")
    limits.check_range("The seed", seed, 0, limits.SEED)
    limits.check_range("The limit", 1 if limit is None else limit, 1, limits.ROWS)
    chosen = sorted(np.random.default_rng(seed).permutation(len(dataset.rows))[:limit])
    rows = tuple(dataset.rows[i] for i in chosen)
    check_lengths([row.question for row in rows])
    return Sample(Path(data).name, replace(dataset, rows=rows), seed)


def evidence_names(sample: Sample, evidence: Evidence | Iterable[Evidence]) -> list[str]:
    """A set's own passages stand in for Wikipedia, as CREPE's do in the paper."""
    annotations = [row.annotation for row in sample.dataset.rows]
    has = {
        "gold": any(a.gold for a in annotations),
        "passages": any(a.passages for a in annotations),
    }
    names = [os.fspath(name) for name in listed(evidence) if name != "none"]
    if "library" in names:
        raise ItivizError("The library is a model-written sample, so no benchmark may use it.")
    if missing := [name for name in names if not has.get(name, True)]:
        raise ItivizError(f"{sample.name} has no {missing[0]} evidence. Choose another source.")
    own = ("passages" if name == "wikipedia" and has["passages"] else name for name in names)
    return list(dict.fromkeys(own))


def run_method(
    sample: Sample, method: Method, names: list[str], load: Load, progress: Progress
) -> Run:
    """Questions that failed, or whose source did, are tried again each time."""
    names, rows = names if method.reads_evidence else [], sample.dataset.rows
    method = replace(method, witnesses=False)
    notices = [*sample.dataset.warnings, *_gaps(sample, names), *_overlap(sample, method)]
    sources = open_sources(name for name in names if name not in _FROM_THE_SET)
    if sources.notices:
        raise ItivizError(sources.notices[0])
    checker = prepare(method, _sources_for(rows[0], names, sources), load, progress)
    run = _described(sample, checker, names, sources, notices)

    def work(index: int) -> None:
        row = rows[index]
        run.keep(index, _outcome(row, replace(checker, sources=_sources_for(row, names, sources))))

    stage = f"Running {method.name}"
    if not run.unsettled() and find_run(run.id):  # Needs no lock, so the cache may be read-only.
        return run
    with store.locked(run.id, lambda: progress("Waiting for the same run elsewhere", 0, 0)):
        todo = run.unsettled()
        progress(stage, run.n - len(todo), run.n)
        run.save()
        working = each(work, todo, checker.method.model, checker.method.validator)
        for done, _ in enumerate(working, run.n - len(todo) + 1):
            progress(stage, done, run.n)
    if not any(outcome.breakdown.assumptions for outcome in run.outcomes):
        raise ItivizError(f"Every question failed. {run.outcomes[0].error}")
    return run


def _sources_for(row: Row, names: list[str], shared: Sources) -> Sources:
    if "gold" in names:
        shared = replace(shared, given=(Document("", row.annotation.gold, "gold evidence"),))
    if "passages" in names:
        passages = [Document("", text, "the set's passages") for text in row.annotation.passages]
        shared = replace(shared, opened=(*shared.opened, collect(passages)))
    return shared


def _outcome(row: Row, checker: Checker) -> Outcome:
    """The cost is that of the verdict. No answer is written, except by `interpret`."""
    case, note = checker.case(row.question), row.annotation
    outcome = Outcome(row.label, Breakdown(row.question), case.caller.usage, note.gold, note.flaw)
    try:
        breakdown = last(verdicts(case))
        outcome = replace(outcome, breakdown=replace(breakdown, stage="done"))
        if case.method.name == "interpret" and breakdown.has_false_assumption:
            *_, answer = interpretation(case)
            outcome = replace(outcome, breakdown=replace(outcome.breakdown, answer=answer))
        outcome = replace(outcome, usage=case.caller.usage)
        given = note.assumptions if case.method.name == "atomic" else ()
        labelled = ((false, case.judged(Assumption(text)).verdict) for text, false in given)
        return replace(outcome, labelled=tuple(labelled))
    except CallError as error:
        return replace(outcome, error=str(error), usage=case.caller.usage)


def _gaps(sample: Sample, names: list[str]) -> list[str]:
    own = [name for name in names if name in _FROM_THE_SET]
    lacking = {n: sum(not getattr(row.annotation, n) for row in sample.dataset.rows) for n in own}
    return [f"Questions with no {name} evidence: {n:,}." for name, n in lacking.items() if n]


def _overlap(sample: Sample, method: Method) -> list[str]:
    is_supervised = method.name == "supervised"
    sets = supervised.training_sets(method.train) if is_supervised else heads.training_sets(method)
    seen = {row.question for each in sets for row in each.rows}
    count = sum(row.question in seen for row in sample.dataset.rows)
    if count > len(sample.dataset.rows) / 2:
        raise ItivizError(f"Most questions of {sample.name} are in the training data.")
    return [f"Questions that are also in the training data: {count:,}."] if count else []


def _parts(method: Method, names: list[str]) -> dict[str, str]:
    """The models that have a part in the verdict."""
    if method.name == "heads":
        return {}
    writes = method.name in (*DECOMPOSING, "interpret", *ON_THE_STATEMENT) or "generated" in names
    parts = {
        "model": (writes or (names and method.query == "statement")) and method.model,
        "validator": method.validator,
        "embedder": bool(names) and method.embedder,
    }
    return {part: name for part, name in parts.items() if isinstance(name, str)}


@cache
def _pipeline_key() -> str:
    """Changes with any rule, prompt or threshold, so that no outdated run is resumed."""
    package = Path(__file__).parents[2]
    files = [file for part in ("assumptions", "evidence") for file in (package / part).glob("*.py")]
    return store.fingerprint(
        [file.read_text(encoding="utf-8") for file in (*sorted(files), WEIGHTS)]
    )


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
        notable = {part: name for part, name in parts.items() if name != settings.EMBEDDING_MODEL}
        models = {part: settings.short_name(name) for part, name in notable.items()}
        handles = {part: asdict(identify(name)) for part, name in parts.items()}
        identity = (handles, method.name, method.k, method.query, method.implicit)
    if reader := checker.readers.premise:
        models["heads"], identity = reader.title, (identity, reader.probe.key, method.caution)
    evidence = [name for name in names if name in (*_FROM_THE_SET, "generated")]
    evidence += [source.key for source in sources.opened]
    rows = [asdict(row) for row in dataset.rows]
    run_id = store.fingerprint(_pipeline_key(), rows, identity, evidence)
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
