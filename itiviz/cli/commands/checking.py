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
    from itiviz.assumptions.breakdown import Breakdown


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
    from itiviz.data.questions import read_questions

    if (question is None) == (file is None) or (file and assumption):
        raise ItivizError("Give either a question, with any --assumption, or --file.")
    if reading.mapping.given and not file:
        raise ItivizError("--column, --sheet and --header say how to read a --file.")
    chosen, sources = options.method(method, witnesses=witnesses), evidence or DEFAULT_EVIDENCE
    table.check(file, *sources, *chosen.inputs)
    with progress_bar() as progress:
        if file:
            questions = read_questions(Path(mapped(str(file), reading.mapping)))
            found = itiviz.check_many(questions, sources, method=chosen, progress=progress)
        else:
            question = limits.checked_question(question or "")
            if assumption:
                pipeline.checked_assumptions(chosen, assumption)
            checker = checking.checker(chosen, sources, progress=progress)
            progress("Checking", 0, 0)
            found = [pipeline.last(checking.stream_check(question, checker, assumption or None))]
    table.write([batch.table_row(breakdown) for breakdown in found])
    if file:
        lines = (line for each in found for line in (f"# {each.question}", *_lines(each), ""))
        show(as_json, {"questions": list(map(_record, found))}, *lines)
    else:
        show(as_json, _record(found[0]), *_lines(found[0]))


def _record(breakdown: "Breakdown") -> dict[str, Any]:
    fields = asdict(breakdown)
    keys = ("question", "answer", "unaided", "notices", "assumptions", "asked", "reading", "ruling")
    for each, kept in zip(breakdown.assumptions, fields["assumptions"], strict=True):
        kept["disputed"] = each.is_disputed
    verdict = {k: getattr(breakdown, k) for k in ("has_false_assumption", "decided_by")}
    return {**verdict, **{k: fields[k] for k in keys}}


def _lines(breakdown: "Breakdown") -> list[str]:
    from itiviz.assumptions.witnesses.explanations import decision, first_reading, on_statement

    lines = [f"Notice: {notice}" for notice in breakdown.notices]
    if reading := breakdown.reading:
        lines.append(f"First reading, by {reading.source}: {first_reading(reading)}")
    for each in breakdown.assumptions:
        notes = [f"P(false) {each.p_false:.2f}", *["implicit"] * each.implicit]
        notes += ["the model's own judgement"] * (each.basis == "model")
        lines.append(f"[{each.verdict}] {each.text} ({', '.join(notes)})")
        if each.heads_p_false is not None:
            lines.append(f"    {on_statement(each)}")
        lines += (f"    {q.text} [{q.citation}] {q.url}".rstrip() for q in each.evidence[:2])
    if breakdown.answer:
        unchecked = " (written by the model, unchecked)" * breakdown.generated
        lines += ("", decision(breakdown), f"Answer{unchecked}: {breakdown.answer}")
    return [*lines, *[f"The model alone: {breakdown.unaided}"] * bool(breakdown.unaided)]
