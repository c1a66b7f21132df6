"""Renders a breakdown, the result of checking one question, as HTML.

The check lists what the question takes for granted, and gives each of these assumptions a *verdict*
from evidence: true, false or unverified. The question's *status* sums those up.

First comes one card with the status, the question with its false words marked, and the answer.
Below it are any notices, a row for each assumption, and any second opinion. It is all one element,
so that it grows in place while the check runs. Outside text is escaped, and `assumptions.css` has
the classes.
"""

import re
from typing import NamedTuple

from itiviz.assumptions import explanations
from itiviz.assumptions.breakdown import STAGES, Breakdown, Status
from itiviz.assumptions.false_words import false_words
from itiviz.figures import colours
from itiviz.models.clients.messages import Span
from itiviz.ui.assumptions import answer, opinion, verdicts
from itiviz.ui.shared import text


class StatusWords(NamedTuple):
    """How a status is shown: as a card's headline, as a label in a list, and by its colour."""

    headline: str
    label: str
    colour: str


STATUSES: dict[Status, StatusWords] = {
    "false_assumption": StatusWords(
        "✗ The question assumes something false", "✗ False assumption", colours.FALSE
    ),
    "unchecked": StatusWords("? Checked, but not settled", "? Not settled", colours.NEUTRAL),
    "sound": StatusWords("✓ No false assumption was found", "✓ Nothing false", colours.TRUE),
}
FAILED = StatusWords("It could not be checked", "Could not be checked", colours.WARNING)
_STAGE_LABELS = (
    "Listing what it assumes…",
    "Searching the sources…",
    "Judging each assumption…",
    "Looking for the answer…",
)
_FIRST_USE = "The first check takes longer, while the models load."
# A word with its hyphens and apostrophes, or a number with its sign and unit, as in "€59.99".
_WHOLE_WORD = re.compile(r"[$€£¥₹#]?°?\w+(?:(?:[-'’/°]|(?<=\d)[.,:](?=\d))\w+)*[%°$€£¥₹+]?")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")  # Thai, Japanese and Chinese.


def breakdown_html(breakdown: Breakdown) -> str:
    """Render as much as the breakdown has so far."""
    card = _verdict_card(breakdown) if breakdown.stage == "done" else _progress_card(breakdown)
    return stack([card, *_details(breakdown)])


def row_html(number: int, breakdown: Breakdown, note: str) -> str:
    """Render one question of a file as a row, which opens onto its answer and its assumptions."""
    status = _status_words(breakdown)
    summary = verdicts.summary_html(
        status.label, status.colour, f"{number}. {question_html(breakdown)}", note
    )
    body = stack([answer.answer_html(breakdown), *_details(breakdown)])
    return f'<details class="row question"><summary>{summary}</summary>{body}</details>'


def stack(parts: list[str]) -> str:
    """Lay out pieces of HTML one below another."""
    return f'<div class="stack">{"".join(parts)}</div>'


def card(headline: str, colour: str, body: str) -> str:
    """Render the box in which a page says what it found."""
    heading = f'<div class="headline" role="status">{text.escape(headline)}</div>'
    return f'<div class="verdict" style="--tone:{colour}">{heading}{body}</div>'


def question_html(breakdown: Breakdown) -> str:
    """Render the question with its false words marked."""
    question = breakdown.question
    html = ""
    position = 0
    for start, end in whole_words(question, false_words(breakdown)):
        html += text.escape(question[position:start])
        html += f'<mark class="false-words">{text.escape(question[start:end])}</mark>'
        position = end
    return html + text.escape(question[position:])


def whole_words(question: str, spans: list[Span]) -> list[Span]:
    """Widen each span so that it cuts no word or number, and join any that then meet."""
    words = [
        word for word in _WHOLE_WORD.finditer(question) if not _UNSPACED_SCRIPT.search(word[0])
    ]
    widened: list[Span] = []
    for start, end in spans:
        cut_words = [word for word in words if word.start() < end and start < word.end()]
        wide_start = min([start, *(word.start() for word in cut_words)])
        wide_end = max([end, *(word.end() for word in cut_words)])
        if widened and wide_start <= widened[-1][1]:
            wide_start, _ = widened.pop()
        widened.append((wide_start, wide_end))
    return widened


def _status_words(breakdown: Breakdown) -> StatusWords:
    # Only a check that failed has no assumptions at all.
    return STATUSES[breakdown.status] if breakdown.assumptions else FAILED


def _details(breakdown: Breakdown) -> list[str]:
    parts = [text.notice_html(notice, "warning") for notice in breakdown.notices]
    parts.append(verdicts.assumptions_html(breakdown))
    if breakdown.stage == "done":
        parts.append(opinion.second_opinion_html(breakdown))
    return parts


def _progress_card(breakdown: Breakdown) -> str:
    body = f'<p class="asked">{text.escape(breakdown.question)}</p>'
    if not breakdown.checked:
        body += text.small(_FIRST_USE)
    return card(_STAGE_LABELS[STAGES.index(breakdown.stage)], colours.NEUTRAL, body)


def _verdict_card(breakdown: Breakdown) -> str:
    status = _status_words(breakdown)
    # Whoever asks a yes/no question came for the yes or no. A tick beside "No" would contradict it.
    word = explanations.yes_or_no(breakdown)
    if word and breakdown.cited and not breakdown.has_false_assumption:
        headline = f"The answer is {word}"
        lines = answer.reason_html(breakdown)
        basis = explanations.describe_what_else_is_assumed(breakdown)
    else:
        headline = status.headline
        lines = answer.answer_html(breakdown)
        basis = explanations.describe_decision(breakdown)
    body = f'<p class="asked">{question_html(breakdown)}</p>{lines}'
    return card(headline, status.colour, f'{body}<div class="basis">{text.small(basis)}</div>')
