"""The command that checks a question's assumptions."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import itiviz
from itiviz.cli.options import Json, Model, Question
from itiviz.cli.output import progress_bar, show


def check(
    question: Question,
    evidence: Annotated[
        list[str] | None,
        Option(help="wikipedia, library, none or a path. Repeatable; by default the first two."),
    ] = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Split a question into its assumptions, test each against evidence, and answer it."""
    from itiviz.backend.workbench import DEFAULT_EVIDENCE

    with progress_bar() as progress:
        progress("Checking", 0, 0)
        breakdown = itiviz.check(question, evidence or DEFAULT_EVIDENCE, model=model)
    record = {
        "question": breakdown.question,
        "has_false_assumption": breakdown.has_false_assumption,
        "answer": breakdown.answer,
        "notices": breakdown.notices,
        "assumptions": [asdict(assumption) for assumption in breakdown.assumptions],
    }
    lines = [f"Notice: {notice}" for notice in breakdown.notices]
    for assumption in breakdown.assumptions:
        lines.append(
            f"[{assumption.verdict}] {assumption.text} (P(false) {assumption.p_false:.2f})"
        )
        lines += (f"    {q.text} [{q.source}] {q.url}".rstrip() for q in assumption.evidence[:2])
    show(as_json, record, *lines, "", breakdown.answer)
