"""The command that checks questions' assumptions."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from itiviz.assumptions.batch import table_row, tally
from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply
from itiviz.assumptions.methods.method import Method
from itiviz.cli.options.checking import METHOD_HELP, MethodOptions, TableOptions, for_heads
from itiviz.cli.options.common import FileOptions, Json
from itiviz.cli.output import progress_bar, resumable, say, show
from itiviz.cli.table_file import TableFile
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.data.files.writing import Rows
from itiviz.data.questions import QuestionRow, read_rows
from itiviz.evidence.table import FOR_CHECKS, Evidence, sources_to_search


def check(
    *,
    question: Annotated[str | None, Argument(help="The question, in quotes.")] = None,
    evidence: Annotated[
        list[str] | None,
        Option(
            help=f"{', '.join(FOR_CHECKS)}, none or a path. Repeatable. Only those named are "
            "used, or else the first two."
        ),
    ] = None,
    assumption: Annotated[
        list[str] | None, Option(help="Check this instead of generated ones. Repeatable.")
    ] = None,
    reply: Annotated[str, Option(help="Another bot's answer, whose claims are checked too.")] = "",
    file: Annotated[
        Path | None, Option(help="Check many: one question a line, or a question column.")
    ] = None,
    reading: FileOptions,
    table: TableOptions,
    method: Annotated[str, Option(help=METHOD_HELP)] = "atomic",
    options: MethodOptions,
    witnesses: Annotated[
        bool,
        for_heads(
            "--witnesses", help="Also show what the heads make of the question and each assumption."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Split a question into its assumptions, test each against evidence, and answer it."""
    if (question is None) == (file is None) or (file and (assumption or reply)):
        raise ItivizError("Give either a question, with any --assumption or --reply, or --file.")
    if reading.mapping.given and not file:
        raise ItivizError("--column, --sheet and --header say how to read a --file.")
    chosen = options.method(method, witnesses=witnesses)
    sources = sources_to_search(evidence or None, has_own=False)
    out = table.file(file, sources, chosen)
    if file:
        with resumable():
            rows = read_rows(Path(mapped(str(file), reading.mapping)).expanduser())
            _check_file(rows, chosen, sources, out, as_json=as_json)
    else:
        found = _check_one(question or "", chosen, sources, assumption or None, reply)
        with out.writing("one question"):
            out.put({0: [table_row(found)]}, is_result=True)
        out.finish()
        show(as_json, _record(found), *_lines(found))


def _check_one(
    question: str, method: Method, evidence: Evidence, assumptions: list[str] | None, reply: str
) -> Breakdown:
    from itiviz.assumptions import pipeline
    from itiviz.backend import checking

    question = limits.checked_question(question)
    if assumptions:
        pipeline.clean_assumptions(method, assumptions)
    pipeline.clean_reply(method, reply)
    with progress_bar() as progress:
        checker = checking.checker(method, evidence, progress=progress)
        progress("Checking", 0, 0)
        return pipeline.final_breakdown(
            checking.stream_check(question, checker, assumptions, reply)
        )


def _check_file(
    rows: list[QuestionRow], method: Method, evidence: Evidence, out: TableFile, *, as_json: bool
) -> None:
    """Writes and prints each row as it is done, after those that a stopped run had done."""
    from itiviz.backend import checking

    def cells(place: int, breakdown: Breakdown) -> Rows:
        return [table_row(breakdown, rows[place].cells)]

    found = []
    with (
        progress_bar(is_batch=True) as progress,
        checking.question_batch(rows, method, evidence, progress=progress) as batch,
        out.writing(batch.key),
    ):
        saved = {place: cells(place, breakdown) for place, breakdown in batch.saved.items()}
        out.put(saved, is_result=False)
        for place, breakdown in enumerate(batch.rows(progress)):
            found.append(breakdown)
            out.put({place: cells(place, breakdown)}, is_result=bool(breakdown.assumptions))
            if not as_json:
                say(f"# {breakdown.question or f'Question {place + 1}'}", *_lines(breakdown), "")
    show(as_json, {"questions": list(map(_record, found))}, tally(found))
    out.finish(failures=sum(map(batch.has_failed, found)))


def _record(breakdown: Breakdown) -> dict[str, Any]:
    fields = asdict(breakdown)
    keys = ("question", "answer", "unaided", "notices", "assumptions", "asked", "reading", "ruling")
    for each, kept in zip(breakdown.assumptions, fields["assumptions"], strict=True):
        kept["disputed"] = each.is_disputed
    for name in ("unaided_check", "reply"):
        if fields[name]:
            fields[name]["status"] = getattr(breakdown, name).status
    verdict = {k: getattr(breakdown, k) for k in ("status", "has_false_assumption", "decided_by")}
    more_keys = ("cited", "unaided_check", "reply", "set_aside")
    return {**verdict, **{k: fields[k] for k in (*keys, *more_keys)}}


def _lines(breakdown: Breakdown) -> list[str]:
    from itiviz.assumptions.explanations import describe_decision, describe_premise_score

    lines = [f"Notice: {notice}" for notice in breakdown.notices]
    lines += (line for each in breakdown.assumed for line in _statement(each))
    lines += _statement(breakdown.asked, "asked, not assumed") if breakdown.asked else ()
    lines += ("", f"Status: {breakdown.status.replace('_', ' ')}. {describe_decision(breakdown)}")
    if breakdown.answer:
        is_free = breakdown.generated and not breakdown.cited
        lines.append(f"Answer{' (written by the model, unchecked)' * is_free}: {breakdown.answer}")
    if breakdown.reply:
        lines += ("", f"The reply: {breakdown.reply.text}", *_claims(breakdown.reply))
    if breakdown.unaided:
        lines += ("", f"The model alone: {breakdown.unaided}", *_claims(breakdown.unaided_check))
    if reading := breakdown.reading:
        lines += ("", f"The premise heads, of {reading.source}: {describe_premise_score(reading)}")
    return lines


def _claims(reply: CheckedReply | None) -> list[str]:
    from itiviz.assumptions.explanations import describe_reply

    if reply is None:
        return []
    lines = [line for claim in reply.claims for line in _statement(claim)]
    return [f"  {line}" for line in (*lines, describe_reply(reply))]


def _statement(judged: Assumption, *remarks: str) -> list[str]:
    from itiviz.assumptions.explanations import describe_truth_heads

    notes = [f"P(false) {judged.p_false:.2f}", *remarks, *["implicit"] * judged.implicit]
    notes += ["the whole claim"] * judged.whole
    notes += ["the model's own judgement"] * (judged.basis == "model")
    lines = [f"[{judged.verdict}] {judged.text} ({', '.join(notes)})"]
    if judged.heads_p_false is not None:
        lines.append(f"    {describe_truth_heads(judged)}")
    shown = judged.evidence[: judged.verdict != "unverified"]
    return lines + [f"    {q.text} [{q.citation}] {q.url}".rstrip() for q in shown]
