"""Checking a list of questions, and the table of what came out."""

from collections.abc import Iterator, Sequence

from itiviz.assumptions.breakdown import Breakdown
from itiviz.assumptions.pipeline import Checker, break_down, last
from itiviz.core import limits
from itiviz.core.errors import CallError, ItivizError
from itiviz.core.progress import Progress
from itiviz.models.clients.calls import each


def check_lengths(questions: Sequence[str]) -> None:
    limits.check_rows("The list of questions", len(questions))
    for number, question in enumerate(questions, 1):
        try:
            limits.checked_question(question)
        except ItivizError as error:
            raise ItivizError(f"Question {number:,}: {error}") from error


def check_all(
    questions: Sequence[str], checker: Checker, progress: Progress
) -> Iterator[Breakdown]:
    """A question that fails has a notice and no assumptions, and the rest go on."""

    def check(question: str) -> Breakdown:
        try:
            return last(break_down(checker.case(question)))
        except CallError as error:
            return Breakdown(question, notices=(str(error),), stage="done")

    progress("Checking questions", 0, len(questions))
    method = checker.method
    for done, breakdown in enumerate(each(check, questions, method.model, method.validator), 1):
        yield breakdown
        progress("Checking questions", done, len(questions))


def table_row(breakdown: Breakdown) -> dict[str, object]:
    """Cells with several values hold them between ` || `, as premise files do."""

    def texts(verdict: str) -> str:
        own = (a for a in breakdown.assumptions if a.text != breakdown.question)
        return " || ".join(a.text for a in own if a.verdict == verdict)

    quotes = [q for a in breakdown.assumptions if a.verdict == "false" for q in a.evidence[:1]]
    return {
        "question": breakdown.question,
        "has_false_assumption": breakdown.has_false_assumption if breakdown.assumptions else None,
        "decided_by": breakdown.decided_by,
        "heads_p_false": breakdown.reading and breakdown.reading.p_false,
        "answer": breakdown.answer,
        "false_assumptions": texts("false"),
        "true_assumptions": texts("true"),
        "unverified_assumptions": texts("unverified"),
        "contradicting_evidence": " || ".join(quote.text for quote in quotes),
        "sources": " || ".join(f"{quote.citation} {quote.url}".strip() for quote in quotes),
        "unaided_answer": breakdown.unaided,
        "notices": " || ".join(breakdown.notices),
    }
