"""The command that checks questions' assumptions."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import itiviz
from itiviz.cli.options.checking import METHOD_HELP, MethodOptions, TableOptions, for_heads
from itiviz.cli.options.common import FileOptions, Json
from itiviz.cli.output import progress_bar, show
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.evidence.table import DEFAULT_EVIDENCE, FOR_CHECKS

if TYPE_CHECKING:
    from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply


def check(
    *,
    question: Annotated[str | None, Argument(help="The question, in quotes.")] = None,
    evidence: Annotated[
        list[str] | None,
        Option(
            help=f"{', '.join(FOR_CHECKS)}, none or a path. Repeatable; by default the first two."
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
    from itiviz.assumptions import batch, pipeline
    from itiviz.backend import checking
    from itiviz.data.questions import read_rows

    if (question is None) == (file is None) or (file and (assumption or reply)):
        raise ItivizError("Give either a question, with any --assumption or --reply, or --file.")
    if reading.mapping.given and not file:
        raise ItivizError("--column, --sheet and --header say how to read a --file.")
    chosen, sources = options.method(method, witnesses=witnesses), evidence or DEFAULT_EVIDENCE
    table.check(file, *sources, *chosen.inputs)
    with progress_bar() as progress:
        if file:
            rows = read_rows(Path(mapped(str(file), reading.mapping)))
            questions, own = [row.question for row in rows], [row.cells for row in rows]
            found = itiviz.check_many(questions, sources, method=chosen, progress=progress)
        else:
            question, own = limits.checked_question(question or ""), [{}]
            if assumption:
                pipeline.checked_assumptions(chosen, assumption)
            pipeline.checked_reply(chosen, reply)
            checker = checking.checker(chosen, sources, progress=progress)
            progress("Checking", 0, 0)
            states = checking.stream_check(question, checker, assumption or None, reply)
            found = [pipeline.last(states)]
    table.write(list(map(batch.table_row, found, own)))
    if file:
        lines = (line for each in found for line in (f"# {each.question}", *_lines(each), ""))
        show(as_json, {"questions": list(map(_record, found))}, *lines, batch.tally(found))
    else:
        show(as_json, _record(found[0]), *_lines(found[0]))


def _record(breakdown: "Breakdown") -> dict[str, Any]:
    fields = asdict(breakdown)
    keys = ("question", "answer", "unaided", "notices", "assumptions", "asked", "reading", "ruling")
    for each, kept in zip(breakdown.assumptions, fields["assumptions"], strict=True):
        kept["disputed"] = each.is_disputed
    for name in ("unaided_check", "reply"):
        if fields[name]:
            fields[name]["status"] = getattr(breakdown, name).status
    verdict = {k: getattr(breakdown, k) for k in ("status", "has_false_assumption", "decided_by")}
    return {**verdict, **{k: fields[k] for k in (*keys, "cited", "unaided_check", "reply")}}


def _lines(breakdown: "Breakdown") -> list[str]:
    from itiviz.assumptions.witnesses.explanations import decision, first_reading

    lines = [f"Notice: {notice}" for notice in breakdown.notices]
    lines += (line for each in breakdown.assumed for line in _statement(each))
    lines += _statement(breakdown.asked, "asked, not assumed") if breakdown.asked else ()
    lines += ("", f"Status: {breakdown.status.replace('_', ' ')}. {decision(breakdown)}")
    if breakdown.answer:
        is_free = breakdown.generated and not breakdown.cited
        lines.append(f"Answer{' (written by the model, unchecked)' * is_free}: {breakdown.answer}")
    if breakdown.reply:
        lines += ("", f"The reply: {breakdown.reply.text}", *_claims(breakdown.reply))
    if breakdown.unaided:
        lines += ("", f"The model alone: {breakdown.unaided}", *_claims(breakdown.unaided_check))
    if reading := breakdown.reading:
        lines += ("", f"The premise heads, of {reading.source}: {first_reading(reading)}")
    return lines


def _claims(reply: "CheckedReply | None") -> list[str]:
    return [f"  {line}" for each in (reply.claims if reply else ()) for line in _statement(each)]


def _statement(judged: "Assumption", *remarks: str) -> list[str]:
    from itiviz.assumptions.witnesses.explanations import on_statement

    notes = [f"P(false) {judged.p_false:.2f}", *remarks, *["implicit"] * judged.implicit]
    notes += ["the whole claim"] * judged.whole
    notes += ["the model's own judgement"] * (judged.basis == "model")
    lines = [f"[{judged.verdict}] {judged.text} ({', '.join(notes)})"]
    if judged.heads_p_false is not None:
        lines.append(f"    {on_statement(judged)}")
    shown = judged.evidence[: judged.verdict != "unverified"]
    return lines + [f"    {q.text} [{q.citation}] {q.url}".rstrip() for q in shown]
