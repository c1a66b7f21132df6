"""What the check of a file of questions found: the counts, the common mistakes, and each question.

Each question's result is a *breakdown*: its assumptions, whether each is true, and an answer. Its
*status* says whether it has a false assumption, has none ("sound") or is not settled ("unchecked").
`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import streamlit as st

from itiviz.assumptions.batch import likeliest_flawed_first, probability_flawed
from itiviz.assumptions.breakdown import Breakdown, Quote, Status
from itiviz.assumptions.misconceptions import Misconception, misconceptions
from itiviz.backend.saved_checks import SavedCheck
from itiviz.ui.assumptions import cards, evidence, quotes, viewer
from itiviz.ui.shared import text, view, widgets
from itiviz.ui.shared.widgets import bind

_QUESTIONS_PER_PAGE = 20
_SHOWN_MISTAKES = 3
_FOLDED_MISTAKES = 50
_SHOWN_WORDINGS = 3  # Of the different ways in which the questions put one mistake.
_COUNT_LABELS: dict[Status, str] = {
    "false_assumption": "with a false assumption",
    "unchecked": "not settled by the sources",
    "sound": "with nothing false",
}


def show_summary(check: SavedCheck) -> None:
    """Draw how many questions have each status, in words and as a bar."""
    counts = Counter(_outcome(breakdown) for breakdown in check.breakdowns.values())
    bar = ""
    legend = ""
    for status, label in _COUNT_LABELS.items():
        tone = f"--tone:{cards.STATUSES[status].colour}"
        legend += f'<span style="{tone}"><b>{counts[status]:,}</b> {label}</span> '
        if counts[status]:
            bar += f'<span style="{tone};flex:{counts[status]}"></span>'
    if n_failed := counts["failed"]:
        tone = f"--tone:{cards.FAILED.colour}"
        legend += f'<span style="{tone}"><b>{n_failed:,}</b> could not be checked</span>'
        bar += f'<span style="{tone};flex:{n_failed}"></span>'
    request = check.request
    sources = evidence.titles(request.evidence) or "no evidence"
    about = text.small(f"Results for {request.name}, checked against {sources}.")
    body = f'<div class="shares">{bar}</div><div class="legend">{legend}</div>{about}'
    n_flawed = counts["false_assumption"]
    colour = cards.STATUSES["false_assumption" if n_flawed else "unchecked"].colour
    st.html(cards.card(_headline(n_flawed, counts.total()), colour, body))


def _outcome(breakdown: Breakdown) -> str:
    """Return the status, or "failed" for a check that found no assumption to judge."""
    return breakdown.status if breakdown.assumptions else "failed"


def _headline(n_flawed: int, n_questions: int) -> str:
    questions = "1 question" if n_questions == 1 else f"{n_questions:,} questions"
    if not n_flawed:
        return f"No false assumption was found in {questions}"
    verb = "assumes" if n_flawed == 1 else "assume"
    return f"{n_flawed:,} of {questions} {verb} something false"


def show_common_mistakes(check: SavedCheck) -> None:
    """Draw each sentence of the evidence that more than one question gets wrong."""
    breakdowns = list(check.breakdowns.values())
    repeated = [found for found in misconceptions(breakdowns) if len(found.questions) > 1]
    rows = []
    refuted = _by_refuting_sentence(breakdowns)
    for mistake in repeated[: _SHOWN_MISTAKES + _FOLDED_MISTAKES]:
        breakdown, quote = refuted[mistake.sentence, mistake.citation]
        viewer.offer(breakdown)
        rows.append(_mistake_html(mistake, quote))
    html = ""
    if rows:
        html = '<div class="list-title">What they most often get wrong</div>'
        html += "".join(rows[:_SHOWN_MISTAKES])
    if folded := rows[_SHOWN_MISTAKES:]:
        summary = f"<summary>{text.small(f'{len(folded)} more')}</summary>"
        html += f'<details class="more">{summary}{"".join(folded)}</details>'
    if html:
        st.html(cards.stack([f"<div>{html}</div>"]))


def _by_refuting_sentence(
    breakdowns: Sequence[Breakdown],
) -> dict[tuple[str, str], tuple[Breakdown, Quote]]:
    """Return a question that each (sentence, citation) refutes, with that sentence's record."""
    refuted = {}
    for breakdown in breakdowns:
        for assumption in breakdown.false_assumptions:
            if assumption.evidence:
                quote = assumption.evidence[0]
                refuted[quote.text, quote.citation] = (breakdown, quote)
    return refuted


def _mistake_html(mistake: Misconception, quote: Quote) -> str:
    wordings = "<br>".join(text.escape(each) for each in mistake.assumptions[:_SHOWN_WORDINGS])
    count = text.small(f"{len(mistake.questions):,} questions assume")
    assumed = f"<div>{count}<div>{wordings}</div></div>"
    refutation = f"<div>{text.small('The source says')}{quotes.quote_html(quote)}</div>"
    return f'<div class="mistake">{assumed}{refutation}</div>'


def show_questions(check: SavedCheck) -> None:
    """Draw a page of the questions, those likeliest to assume something false first."""
    state = view.current().assumptions
    check_id = check.request.id
    labels = {"all": "All"}
    for status, status_words in cards.STATUSES.items():
        labels[status] = status_words.label
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.button_row("Questions to list", bind(state, "listed"), labels, show_label=False)
        words = st.text_input(
            "Find a question",
            placeholder="Find a question",
            label_visibility="collapsed",
            key=f"find in {check_id}",
        )
    indexes = _listed_indexes(check.breakdowns, state.listed, words)
    if not indexes:
        text.caption("No question is of this kind, with these words.")
        return

    rows_area = st.container()
    n_pages = math.ceil(len(indexes) / _QUESTIONS_PER_PAGE)
    page = 1
    if n_pages > 1:
        page = st.pagination(n_pages, key=f"page of {check_id} {state.listed} {words}")
    rows = []
    for index in indexes[(page - 1) * _QUESTIONS_PER_PAGE : page * _QUESTIONS_PER_PAGE]:
        breakdown = check.breakdowns[index]
        viewer.offer(breakdown)
        rows.append(cards.row_html(index + 1, breakdown, _note(breakdown)))
    rows_area.html(cards.stack([f"<div>{''.join(rows)}</div>"]))


def _listed_indexes(breakdowns: Mapping[int, Breakdown], status: str, words: str) -> list[int]:
    """Return the row numbers, from 0, of the questions that have this status and these words."""
    wanted = words.strip().casefold()
    indexes = []
    for index, breakdown in breakdowns.items():
        if status in ("all", _outcome(breakdown)) and wanted in breakdown.question.casefold():
            indexes.append(index)
    order = likeliest_flawed_first([breakdowns[index] for index in indexes])
    return [indexes[position] for position in order]


def _note(breakdown: Breakdown) -> str:
    """Say how sure a false assumption is, and of any other question whether it has an answer."""
    if not breakdown.assumptions:
        return ""
    if not breakdown.has_false_assumption:
        return "answer found" if breakdown.answered else "no answer found"
    chance = probability_flawed(breakdown)
    if chance is None or breakdown.decided_by == "heads":
        return ""
    return f"{min(chance, 0.99):.0%} sure"  # Never rounded up to 100%.
