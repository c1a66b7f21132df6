"""The public functions that check questions for false assumptions, and benchmark that.

A check lists what a question takes for granted, searches evidence for each assumption, and gives it
a verdict: true, false or unverified. The result is a `Breakdown`, which holds all that and an
answer. A `Method` is one way of checking, with its models. The default, "atomic", is the one just
described. The evidence can be Wikipedia, the "library" of documents that comes with itiviz, or the
user's own.

`check`, `check_many` and `benchmark` are the Python API. The other functions are their parts, for
the web app and the command line, which show results as they come. `assumptions/pipeline.py` has the
steps of a check.
"""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from itiviz.assumptions import batch, pipeline
from itiviz.assumptions.answering import writing
from itiviz.assumptions.answering.claims import check_reply
from itiviz.assumptions.benchmark import running
from itiviz.assumptions.benchmark.result import BenchmarkResult
from itiviz.assumptions.benchmark.runs import Run
from itiviz.assumptions.breakdown import Breakdown, CheckedReply
from itiviz.assumptions.methods.method import Method
from itiviz.backend import jobs, removal
from itiviz.backend.batches import ResumableBatch
from itiviz.cache import checks, locks
from itiviz.core import limits, settings
from itiviz.core.destinations import Location
from itiviz.core.errors import explain_system_errors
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
from itiviz.models import workers


def _as_method(method: str | Method) -> Method:
    return method if isinstance(method, Method) else Method(method)


def checker(
    method: Method,
    evidence: Evidence | None,
    text: str = "",
    progress: Progress = silent,
    *,
    is_private: bool = False,
) -> pipeline.Checker:
    """Open the evidence and get the method ready, for any number of questions.

    `text` is evidence that the user has pasted in.

    Model calls that read the user's own documents are never cached on disk. With `is_private`,
    neither are any others.
    """
    if evidence is not None:
        evidence = source_names(evidence)  # A generator could not be read twice.
    removal.forget_missing(evidence)  # This clears the cached text of documents that were deleted.
    prepared = pipeline.prepare(method, open_sources(evidence, text, progress), progress)
    if is_private:
        return replace(prepared, sources=replace(prepared.sources, are_private=True))
    return prepared


def stream_check(
    question: str,
    prepared: pipeline.Checker,
    assumptions: Sequence[str] | None = None,
    reply: str = "",
    *,
    unaided: bool = True,
) -> Generator[Breakdown, None, None]:
    """Yield one question's breakdown each time that it grows. Background work pauses meanwhile.

    With `unaided`, the language model also answers without evidence, and its answer is checked.
    """
    with jobs.foreground():
        case = prepared.case(question, assumptions, reply)
        yield from pipeline.stream_breakdown(case, unaided=unaided)


def stream_unaided_answer(question: str, prepared: pipeline.Checker) -> Generator[str, None, None]:
    """Yield the language model's answer so far, which it gives without any evidence."""
    with jobs.foreground():
        yield from writing.stream_model_answer(prepared.case(question))


def stream_reply_check(
    breakdown: Breakdown, prepared: pipeline.Checker, reply: str
) -> Generator[CheckedReply, None, None]:
    """Yield a reply to a checked question with its claims, and again after each claim's verdict."""
    with jobs.foreground():
        yield from check_reply(prepared.case(breakdown.question), breakdown, reply)


@explain_system_errors()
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
        model: The language model that writes answers. It replaces the method's `model`.
        method: A `Method`, or its name.
        assumptions: Statements to check in place of the generated ones.
        reply: Another bot's answer to the question, whose claims are checked too.

    Returns:
        A breakdown: the question's `status`, its `assumptions` with their verdicts and evidence,
        and the `answer`. Its attributes are the keys that `itiviz check --json` prints.

    Example:
        >>> itiviz.check("Why does the cafe open at noon?", text="The cafe opens at nine.").status
        'false_assumption'
    """
    # Bad input is refused before anything is loaded or trained. The `clean_` functions are called
    # only for the errors that they raise.
    question = limits.checked_question(question)
    method = _as_method(method)
    if model is not None:
        method = replace(method, model=os.fspath(model))
    if assumptions is not None:
        pipeline.clean_assumptions(method, assumptions)
    pipeline.clean_reply(method, reply)

    prepared = checker(method, evidence, text)
    return pipeline.final_breakdown(stream_check(question, prepared, assumptions, reply))


def prepare() -> None:
    """Download the default method's models and index the library, by checking any question."""
    check("Why do bees make honey?", "library")


@explain_system_errors()
def check_many(
    questions: Iterable[str],
    evidence: Evidence | None = None,
    *,
    text: str = "",
    method: str | Method = "atomic",
    unaided: bool = False,
    progress: Progress = silent,
) -> list[Breakdown]:
    """Run `check` on each question. After an interrupt, the same call resumes.

    A batch with `text` starts again instead, since pasted text is never written to disk.

    Args:
        questions: Up to 200,000.
        evidence: As for `check`.
        text: As for `check`.
        method: A `Method`, or its name.
        unaided: Also has the language model answer each question without evidence, and checks that
            answer, as `check` does. It takes several times as long.
        progress: Called with a stage, the units done and their total.

    Returns:
        A breakdown for each question, in order. That of a question which is blank or too long,
        or whose check failed, has a notice and no assumptions.

    Example:
        >>> questions = ["Why is parking free?", "When does the pool open?"]
        >>> for breakdown in itiviz.check_many(questions, "handbook.pdf"):
        ...     print(breakdown.status, breakdown.answer)
    """
    questions = [questions] if isinstance(questions, str) else list(questions)
    limits.check_rows("The list of questions", len(questions))
    rows = [to_question_row(question) for question in questions]
    with question_batch(
        rows, _as_method(method), evidence, text=text, unaided=unaided, progress=progress
    ) as opened:
        return list(opened.rows(progress))


@contextmanager
def question_batch(
    rows: Sequence[QuestionRow],
    method: Method,
    evidence: Evidence | None,
    *,
    text: str = "",
    unaided: bool = False,
    progress: Progress = silent,
    file: str = "",
    owner: str = "",
    journal_id: str = "",
) -> Iterator[ResumableBatch[Breakdown]]:
    """Open a batch that checks these rows, and saves each result so that it can resume.

    The results are saved in a journal, a folder in the cache, unless there is pasted `text`. `file`
    is where the rows came from. The web app passes its visitor as the `owner`, for whom the journal
    is kept after the batch has ended, and names the journal with `journal_id`.
    """
    # With pasted text, the default sources are left out.
    names = sources_to_search(evidence, has_own=bool(text))
    # The documents are hashed before they are read, so that no edit is missed.
    digests = checks.digests(user_files(names))
    prepared = checker(method, None if evidence is None else names, text, progress)
    key = batch.batch_key(rows, prepared, unaided=unaided)
    source = checks.absolute(file) if file else ""
    manifest = checks.Manifest(key, digests, source, owner)
    journaling = nullcontext() if text else checks.opened(journal_id or key, manifest, progress)
    look_ahead = pipeline.LookAhead(prepared, ["" if row.problem else row.question for row in rows])

    def check_row(index: int) -> Breakdown:
        look_ahead.reach(index)
        return batch.check_row(rows[index], prepared, unaided=unaided)

    with journaling as journal:
        yield ResumableBatch(
            stage="Checking questions",
            key=key,
            size=len(rows),
            work=check_row,
            row_type=Breakdown,
            has_failed=lambda breakdown: has_failed(breakdown, names),
            journal=journal,
            models=prepared.method.servable_models,
        )


def work_on_batch(
    rows: Sequence[QuestionRow], method: Method, evidence: Evidence, *, unaided: bool
) -> None:
    """Under torchrun, check some of the rows for the first process, which has the batch open."""
    prepared = checker(method, evidence)
    key = batch.batch_key(rows, prepared, unaided=unaided)
    workers.work_on(key, lambda index: batch.check_row(rows[index], prepared, unaided=unaided))


def has_failed(breakdown: Breakdown, evidence: Sequence[Location]) -> bool:
    """Whether a call or a source failed, so that checking it again may give another result."""
    if not breakdown.incomplete:
        return False
    # If Wikipedia is turned off, every check that names it is incomplete, and a retry cannot help.
    # But a check that has no assumptions at all must have failed for some other reason.
    wikipedia_is_off = "wikipedia" in evidence and not settings.wikipedia_url()
    return not (wikipedia_is_off and breakdown.assumptions)


@explain_system_errors()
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
    """Score a checking method on questions that are labelled as having a false assumption or not.

    The outcomes, called a run, are saved in the cache as they come, so a stopped run resumes.

    Args:
        data: The name of such a set of questions, like "falseqa", or the path of a file.
        method: A `Method`, or its name.
        evidence: As for `check`, but never "library". It may also hold "gold" or "passages", the
            evidence that some sets supply with each question.
        limit: The number of questions to sample. By default all are used.
        seed: Seeds that sample.
        columns: The file's own names for the columns, as in {"question": "Prompt"}.
        sheet: The sheet to read from an Excel file.
        header: The row that holds the column names, or 0 if there is none.
        true_label: The value that is read as label 1, which means a false assumption.
        false_label: The value, or a list of values, that is read as label 0.
        skip_unlabelled: Leaves out the rows that have neither label.
        progress: Called with a stage, the units done and their total.

    Returns:
        The `accuracy`, the `macro_f1`, the `false_alarm_rate` (the share of sound questions that
        were flagged), the number of questions `n`, and their `labels` and `breakdowns`. Its
        `scores(baseline=None)` has every figure as JSON values, and takes another result to test
        against.

    Example:
        >>> result = itiviz.benchmark("starter-premises", "question", "none", limit=10)
        >>> print(result.accuracy, result.false_alarm_rate)
    """
    mapping = FileMapping.of(columns, sheet, header, true_label, false_label, skip_unlabelled)
    path = mapped(data, mapping)  # A path that also says how to read the file's columns.
    sample = running.draw(path, limit, seed)
    return BenchmarkResult(benchmark_run(sample, _as_method(method), evidence, progress))


def benchmark_run(
    sample: running.Sample,
    method: Method,
    evidence: Evidence,
    progress: Progress,
    on_outcome: Callable[[Run, int], None] | None = None,
) -> Run:
    """Run or resume a benchmark. `on_outcome` gets the index of each question as it is done."""
    names = running.evidence_names(sample, evidence)
    removal.forget_missing(names)
    # A method may use a fine-tuned classifier from the cache, which must not be removed meanwhile.
    with locks.using("classifiers"):
        return running.run_method(sample, method, names, progress, on_outcome)
