"""`itiviz check`, which finds what a question assumes and tests each assumption against evidence.

"Why did Norway adopt the euro?" assumes that it did. The *evidence* is the text that is searched,
such as Wikipedia or the user's documents. Each assumption gets a *verdict*: true, false or
unverified. The question's *status* sums them up: it has a false assumption, is sound, or is
unchecked. All this, with an answer to the question, is a `Breakdown`, which is printed as text or
as JSON.

A *method* is a way of checking. The default, "atomic", splits the question into single facts.
`--witnesses` adds a second opinion from classifiers on the outputs of a language model's attention
heads. The *premise heads* judge the whole question, and the *truth heads* judge each assumption.

With `--file` it checks many questions, as a *batch* that resumes if it is stopped.
"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from itiviz.assumptions.batch import likeliest_flawed_first, table_row, tally
from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.misconceptions import misconceptions
from itiviz.cli.options.checking import METHOD_HELP, MethodOptions, TableOptions, heads_option
from itiviz.cli.options.common import FileOptions, Json
from itiviz.cli.output import progress_bar, resumable, say, show
from itiviz.cli.table_file import TableFile
from itiviz.core import limits, settings
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.data.files.writing import Rows
from itiviz.data.questions import QuestionRow, read_rows
from itiviz.evidence.table import FOR_CHECKS, Evidence, sources_to_search
from itiviz.models import workers

_MISCONCEPTIONS_PRINTED = 10
# The fields of a `Breakdown` that --json prints.
_JSON_FIELDS = (
    "question",
    "answer",
    "answered",  # Whether the sources answer what is asked, whatever the question assumes.
    "p_flawed",  # The probability that it assumes something false.
    "unaided",  # What the language model answers without any evidence.
    "notices",  # Warnings for the user.
    "assumptions",
    "asked",  # What a yes/no question asks. It is checked, but is not an assumption.
    "reading",  # How likely the premise heads find the question to assume something false.
    "ruling",  # The decision of the "combined" method, which weighs the evidence and the heads.
    "cited",  # The evidence that the answer rests on.
    "unaided_check",  # The claims (single facts) of the unaided answer, with their verdicts.
    "reply",  # The other bot's answer from --reply, with its claims and their verdicts.
    "set_aside",  # Texts that the question may assume, but that got no verdict.
)


def check(
    *,
    question: Annotated[str | None, Argument(help="The question, in quotes.")] = None,
    evidence: Annotated[
        list[str] | None,
        Option(
            help=f"{', '.join(FOR_CHECKS)}, none or a path. Repeatable. Only those named are "
            "used, or else the first two. A path is a folder, or a PDF, Word, PowerPoint, Excel, "
            "OpenDocument, HTML, Markdown, MDX, text, CSV, JSON or Parquet file."
        ),
    ] = None,
    assumption: Annotated[
        list[str] | None, Option(help="Check this instead of generated ones. Repeatable.")
    ] = None,
    reply: Annotated[str, Option(help="Another bot's answer, whose claims are checked too.")] = "",
    file: Annotated[
        Path | None, Option(help="Check many: one question a line, or a question column.")
    ] = None,
    sort: Annotated[
        bool, Option("--sort", help="Order --out with the likeliest to be flawed first.")
    ] = False,
    unaided: Annotated[
        bool, Option("--unaided", help="With --file, also check what the model answers alone.")
    ] = False,
    file_options: FileOptions,
    table: TableOptions,
    method: Annotated[str, Option(help=METHOD_HELP)] = "atomic",
    options: MethodOptions,
    witnesses: Annotated[
        bool,
        heads_option(
            "--witnesses", help="Also show what the heads make of the question and each assumption."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Split a question into its assumptions, test each against evidence, and answer it."""
    if (question is None) == (file is None) or (file and (assumption or reply)):
        raise ItivizError("Give either a question, with any --assumption or --reply, or --file.")
    # The mapping is the options that say how to read a table, such as --column.
    if file_options.mapping.given and not file:
        raise ItivizError("--column, --sheet and --header say how to read a --file.")
    chosen_method = options.method(method, witnesses=witnesses)
    # `has_own` is for documents given apart from --evidence, as they are in the web app.
    sources = sources_to_search(evidence or None, has_own=False)
    # `mapped` returns one path that stands for both the file and its mapping.
    rows = read_rows(Path(mapped(str(file), file_options.mapping)).expanduser()) if file else []
    if file and workers.is_worker():
        from itiviz.backend.checking import work_on_batch

        work_on_batch(rows, chosen_method, sources, unaided=unaided)
        return
    out = table.file(file, sources, chosen_method)
    if file:
        with resumable():
            breakdowns = _check_file(
                rows, chosen_method, sources, out, unaided=unaided, sort=sort, is_quiet=as_json
            )
        _show_summary(breakdowns, as_json=as_json)
    else:
        is_quiet = as_json or settings.rank() > 0
        breakdown = _check_one(
            question or "", chosen_method, sources, assumption or None, reply, is_quiet=is_quiet
        )
        # The --out table is written as a batch of one row, under a fixed name.
        with out.writing("one question"):
            out.put({0: [table_row(breakdown)]}, is_result=True)
        out.finish()
        if as_json:
            show(as_json, _to_json(breakdown))


def _check_one(
    question: str,
    method: Method,
    evidence: Evidence,
    assumptions: list[str] | None,
    reply: str,
    *,
    is_quiet: bool,
) -> Breakdown:
    """Check a single question, and print the result. Bad input is refused before any model loads.

    The verdicts are printed as soon as they are known, while the model still answers alone.
    """
    from itiviz.assumptions import pipeline
    from itiviz.backend import checking

    question = limits.checked_question(question)
    if assumptions:
        pipeline.clean_assumptions(method, assumptions)
    pipeline.clean_reply(method, reply)
    with progress_bar() as progress:
        checker = checking.checker(method, evidence, progress=progress)
        progress("Checking", 0, 0)
        case = checker.case(question, assumptions, reply)
        checked = pipeline.final_breakdown(pipeline.stream_breakdown(case, unaided=False))
        if not is_quiet:
            say(*_lines(checked))
        progress("Asking the model alone", 0, 0)
        whole = pipeline.final_breakdown(pipeline.stream_unaided(case, checked))
    if not is_quiet:
        later_notices = whole.notices[len(checked.notices) :]
        say(*_unaided_lines(whole), *_notice_lines(later_notices))
    return whole


def _check_file(
    rows: list[QuestionRow],
    method: Method,
    evidence: Evidence,
    out: TableFile,
    *,
    unaided: bool,
    sort: bool,
    is_quiet: bool,
) -> list[Breakdown]:
    """Check each row's question, and write and print its result as soon as it is done.

    Results that a stopped run of the same command saved are reused.
    """
    from itiviz.backend import checking

    def table_rows(index: int, breakdown: Breakdown) -> Rows:
        return [table_row(breakdown, rows[index].cells)]

    breakdowns = []
    printed_skips: set[str] = set()  # A file that was skipped is named once, not for each question.
    with (
        progress_bar(is_batch=True) as progress,
        checking.question_batch(
            rows, method, evidence, unaided=unaided, progress=progress
        ) as batch,
        out.writing(batch.key),
    ):
        saved = {index: table_rows(index, breakdown) for index, breakdown in batch.saved.items()}
        # Rows that are not a new result do not by themselves replace an existing --out file.
        out.put(saved, is_result=False)
        for index, breakdown in enumerate(batch.rows(progress)):
            breakdowns.append(breakdown)
            out.put({index: table_rows(index, breakdown)}, is_result=bool(breakdown.assumptions))
            if not is_quiet:
                heading = breakdown.question or f"Question {index + 1}"
                lines = [line for line in _lines(breakdown) if line not in printed_skips]
                printed_skips.update(line for line in lines if line.startswith("Notice: Skipped:"))
                say(f"# {heading}", *lines, "")
        if sort:
            order = likeliest_flawed_first(breakdowns)
            in_order = [table_rows(index, breakdowns[index]) for index in order]
            out.put(dict(enumerate(in_order)), is_result=False)
    out.finish(failures=sum(batch.has_failed(breakdown) for breakdown in breakdowns))
    return breakdowns


def _show_summary(breakdowns: list[Breakdown], *, as_json: bool) -> None:
    """Print what several of a file's questions get wrong, and then how many have each status."""
    found = misconceptions(breakdowns)
    lines = []
    for common in found[:_MISCONCEPTIONS_PRINTED]:
        if len(common.questions) > 1:
            lines.append(f"{len(common.questions):,} questions assume something against this:")
            lines += [f"    {common.sentence} [{common.citation}]", ""]
    record = {
        "questions": [_to_json(breakdown) for breakdown in breakdowns],
        "misconceptions": [asdict(misconception) for misconception in found],
    }
    show(as_json, record, *lines, tally(breakdowns))


def _to_json(breakdown: Breakdown) -> dict[str, Any]:
    """Return what --json prints: most of the breakdown's fields, and the statuses they lead to."""
    fields = asdict(breakdown)
    record: dict[str, Any] = {
        "status": breakdown.status,
        "has_false_assumption": breakdown.has_false_assumption,
        "decided_by": breakdown.decided_by,
    }
    record.update({name: fields[name] for name in _JSON_FIELDS})
    for assumption, printed in zip(breakdown.assumptions, record["assumptions"], strict=True):
        # An assumption is disputed if the truth heads lean the opposite way from its verdict.
        printed["disputed"] = assumption.is_disputed
    if breakdown.unaided_check:
        record["unaided_check"]["status"] = breakdown.unaided_check.status
    if breakdown.reply:
        record["reply"]["status"] = breakdown.reply.status
    return record


def _lines(breakdown: Breakdown) -> list[str]:
    """Return a breakdown as text: each assumption, the status, our answer and any others."""
    from itiviz.assumptions.explanations import describe_decision, describe_premise_score

    lines = _notice_lines(breakdown.notices)
    for assumption in breakdown.assumed:
        lines += _assumption_lines(assumption)
    if breakdown.asked:
        lines += _assumption_lines(breakdown.asked, "asked, not assumed")
    lines += ["", f"Status: {breakdown.status.replace('_', ' ')}. {describe_decision(breakdown)}"]
    if breakdown.answer:
        is_unchecked = breakdown.generated and not breakdown.cited
        heading = "Answer (written by the model, unchecked)" if is_unchecked else "Answer"
        lines.append(f"{heading}: {breakdown.answer}")
    if breakdown.reply:
        lines += ["", f"The reply: {breakdown.reply.text}"]
        lines += _claim_lines(breakdown.reply)
    if score := breakdown.reading:
        lines += ["", f"The premise heads, of {score.source}: {describe_premise_score(score)}"]
    return lines + _unaided_lines(breakdown)


def _notice_lines(notices: Sequence[str]) -> list[str]:
    return [f"Notice: {notice}" for notice in notices]


def _unaided_lines(breakdown: Breakdown) -> list[str]:
    """Return what the model answers without evidence, with the verdicts on its claims."""
    if not breakdown.unaided:
        return []
    return ["", f"The model alone: {breakdown.unaided}", *_claim_lines(breakdown.unaided_check)]


def _claim_lines(reply: CheckedReply | None) -> list[str]:
    """Return the verdicts on the facts that an answer states, indented to stand under it."""
    from itiviz.assumptions.explanations import describe_reply

    if reply is None:
        return []
    lines = [line for claim in reply.claims for line in _assumption_lines(claim)]
    lines.append(describe_reply(reply))
    return [f"  {line}" for line in lines]


def _assumption_lines(assumption: Assumption, remark: str = "") -> list[str]:
    """Return a line with a statement and its verdict, and under it the quote that decided it."""
    from itiviz.assumptions.explanations import describe_truth_heads

    notes = [f"P(false) {assumption.p_false:.2f}"]
    if remark:
        notes.append(remark)
    if assumption.implicit:  # The question takes it for granted without saying it.
        notes.append("implicit")
    if assumption.whole:  # It is none of the parts that the question was split into.
        notes.append("from the whole question")
    if assumption.basis == "model":  # The verdict does not rest on evidence.
        notes.append("the model's own judgement")
    lines = [f"[{assumption.verdict}] {assumption.text} ({', '.join(notes)})"]
    if assumption.heads_p_false is not None:
        lines.append(f"    {describe_truth_heads(assumption)}")
    if assumption.evidence and assumption.verdict != "unverified":
        quote = assumption.evidence[0]
        lines.append(f"    {quote.text} [{quote.citation}] {quote.url}".rstrip())
    return lines
