"""The Steer page's History table, with a row for every steered answer. It outlives a reload.

A `Steering` adds α times a direction to K attention heads, so α = 0 gives the *plain*, unsteered
answer. `Decoding` holds the prompt and sampling settings, and a `Continuation` is a generated
answer.
"""

from collections.abc import Sequence

import streamlit as st

from itiviz.backend import workbench
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import visitor
from itiviz.ui.steer.answers import Card
from itiviz.ui.steer.memory import AnswerKey

_Row = dict[str, object]


def _table_rows() -> dict[AnswerKey, _Row]:
    """Return this visitor's editable rows of the History table, the oldest first."""
    return visitor.setdefault_questions("tries", {})


def record(question: str, decoding: Decoding, cards: Sequence[Card]) -> None:
    """Add the answers that are on the page. One of them must be the plain one, at α = 0."""
    plain = next(card.answer for card in cards if card.steering.alpha == 0)
    # Answers that were already on the page get no row, or they would return after “Clear”.
    previous_keys = st.session_state.get("shown", ())
    st.session_state["shown"] = [card.key for card in cards]

    rows = _table_rows()
    for card in cards:
        if card.steering.alpha and card.key not in previous_keys and card.key not in rows:
            rows[card.key] = _row(question, decoding, card.steering, card.answer, plain)
        if card.key in rows:  # The threshold may have moved since the row was made.
            score = card.score
            rows[card.key]["confidence"] = round(score.confidence, 3) if score else None
            rows[card.key]["declined"] = bool(score and score.declined)


def _row(
    question: str,
    decoding: Decoding,
    steering: Steering,
    steered: Continuation,
    plain: Continuation,
) -> _Row:
    """Return one row of the History table. Its keys are also the columns of the download."""
    setting = steering.setting
    # The vectors come from a study (a model probed on a data set), or else from a file.
    if steering.study:
        source = steering.study.title
    else:
        source = f"A steering file for {steering.model.short_name}"
    return {
        "question": question,
        "alpha": steering.alpha,
        "k": setting.k,
        "kl": round(workbench.kl(steering), 3),  # The divergence from the plain model.
        "steered": steered.text,
        "plain": plain.text,
        "confidence": None,  # `record` fills in these two.
        "declined": False,
        "direction": setting.direction,
        "selection": setting.selection,  # Top heads, picked ones, single coordinates or all.
        "prompt": decoding.prompt or "auto",
        "max_tokens": decoding.max_tokens,
        "temperature": decoding.temperature,
        "seed": decoding.seed,
        "study": source,
        "heads": " ".join(setting.heads),
        "system": decoding.system,
        "ranking": setting.ranking,  # What ordered the top heads.
        # The conversation before the question. Each turn is a question and its answer.
        "earlier": " || ".join(message for turn in decoding.earlier for message in turn),
    }


def show_table() -> None:
    """Draw the folded table with its buttons, if it has any row."""
    rows = list(reversed(_table_rows().values()))
    if not rows:
        return
    column = st.column_config.Column
    columns = {  # The download has the other columns too.
        "question": column("Question", width=150),
        "alpha": column("α", width=45),
        "k": column("K", width=45),
        "steered": column("Pushed answer", width=200),
        "plain": column("Plain answer", width=200),
        "confidence": st.column_config.NumberColumn("Confidence", format="percent"),
        "declined": column("Withheld"),
        "kl": column("Damage (KL)", help="0 is none. From about 1, writing falls apart."),
    }
    with st.expander("History"):
        st.dataframe(
            rows, row_height=80, hide_index=True, column_config=columns, column_order=list(columns)
        )
        with st.container(horizontal=True):
            csv = to_csv(rows)
            st.download_button("Download history", csv, "tries.csv", "text/csv", on_click="ignore")
            st.button("Clear", on_click=_table_rows().clear)
