"""Renders our answer to a checked question as labelled lines, with its quotes set apart.

`Breakdown.answer` is plain text, with a line for each part. If the question has false assumptions,
the first line names them and the next ones quote the evidence against them. A quote is worded as
"According to its citation: “its words”", and `Breakdown.cited` has its record.
"""

from collections.abc import Sequence

from itiviz.assumptions.breakdown import Assumption, Breakdown, Quote
from itiviz.ui.assumptions import quotes
from itiviz.ui.shared import text

_NEAREST_QUOTES = 3


def reason_html(breakdown: Breakdown) -> str:
    """Render only the quote that answers a yes/no question, whose yes or no stands above it."""
    return _labelled({"The source says": quotes.quote_html(breakdown.cited[0])})


def answer_html(breakdown: Breakdown) -> str:
    """Render what is wrongly assumed, what the sources say against it, and the answer."""
    lines = breakdown.answer.splitlines()
    wrongly_assumed = _wrongly_assumed(breakdown)
    if wrongly_assumed:
        lines = lines[1:]  # The first line only names those assumptions.
    refuting = [assumption.evidence[0] for assumption in wrongly_assumed if assumption.evidence]

    against = ""
    answered = ""
    for line in lines:
        words, quoted = _split_line(line, breakdown.cited)
        is_refutation = bool(quoted) and _is_among(quoted[0], refuting)
        if words:
            answered += f"<p>{quotes.prose_html(words)}</p>"
        elif is_refutation:
            against += quotes.quote_html(*quoted)
        if quoted and not is_refutation:
            answered += quotes.quote_html(*quoted)

    sections = {
        "It assumes": "".join(_assumption_html(assumption) for assumption in wrongly_assumed),
        "The source says": against,
        "Answer": answered + _footnote_html(breakdown),
    }
    return _labelled(sections)


def _labelled(sections: dict[str, str]) -> str:
    rows = [f"<dt>{label}</dt><dd>{html}</dd>" for label, html in sections.items() if html]
    return f'<dl class="answer">{"".join(rows)}</dl>' if rows else ""


def _wrongly_assumed(breakdown: Breakdown) -> list[Assumption]:
    """Return the false assumptions that the answer names. Some methods cannot tell which it is."""
    can_name_them = breakdown.atomic and breakdown.decided_by != "heads"
    return breakdown.false_assumptions if can_name_them and breakdown.has_false_assumption else []


def _assumption_html(assumption: Assumption) -> str:
    note = f" {text.small('(without saying so)')}" if assumption.implicit else ""
    return f"<p>{text.escape(assumption.text)}{note}</p>"


def _split_line(line: str, cited: Sequence[Quote]) -> tuple[str, list[Quote]]:
    """Split a line into its opening words, such as "No.", and the quotes that follow those."""
    for quote in cited:
        opening, citation, rest = line.partition(f"According to {quote.citation}: “{quote.text}”")
        if citation:
            following = [other for other in cited if other != quote and f"“{other.text}”" in rest]
            following.sort(key=lambda other: rest.index(f"“{other.text}”"))
            return opening.strip(), [quote, *following]
    return line.strip(), []


def _is_among(quote: Quote, others: Sequence[Quote]) -> bool:
    """Two records of one sentence can differ in the probabilities that they carry."""
    return any((quote.source, quote.text) == (other.source, other.text) for other in others)


def _footnote_html(breakdown: Breakdown) -> str:
    """Say if a model wrote the answer. Where there is no answer, offer the nearest evidence."""
    if breakdown.generated and breakdown.cited:
        note = "A language model wrote this answer. Each sentence was checked against its source."
        return text.small(note) + quotes.folded_html("Its sources", breakdown.cited)
    if breakdown.generated:
        return text.small("A language model wrote this answer. It may be wrong.")
    if breakdown.cited or breakdown.has_false_assumption:
        return ""
    return quotes.folded_html("The nearest passages", breakdown.retrieved[:_NEAREST_QUOTES])
