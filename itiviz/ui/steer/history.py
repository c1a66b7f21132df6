"""The Steer page's memory of finished answers.

It serves two purposes. Recent answers are reused, so that moving α does not generate the plain
answer again. And every steered answer gets a row in the History table, which outlives a reload.

A `Steering` adds α times a direction to K attention heads, so α = 0 gives the *plain*, unsteered
answer. `Decoding` holds the prompt and sampling settings, and a `Continuation` is a generated
answer.
"""

from collections.abc import Sequence

import streamlit as st

from itiviz.backend import workbench
from itiviz.confidence.scores import Score
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.measures.measurements import shift_key
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import visitor

_AnswerKey = tuple[object, str, Decoding]
_Row = dict[str, object]

_MAX_RECENT_ANSWERS = 60


def _answer_key(question: str, decoding: Decoding, steering: Steering) -> _AnswerKey:
    """Return everything that an answer depends on.

    `shift_key` is equal for any two steerings that add the same vectors to the same model.
    """
    gate = steering.active_gate  # It decides whether the answer opens by objecting.
    return (shift_key(steering), gate.key if gate else None), question, decoding


def _recent_answers() -> dict[_AnswerKey, Continuation]:
    """Return this tab's recent answers, the least recently shown first."""
    answers: dict[_AnswerKey, Continuation] = st.session_state.setdefault("answers", {})
    return answers


def _table_rows() -> dict[_AnswerKey, _Row]:
    """Return this visitor's editable rows of the History table, the oldest first."""
    return visitor.setdefault_questions("tries", {})


def recent_answer(question: str, decoding: Decoding, steering: Steering) -> Continuation | None:
    return _recent_answers().get(_answer_key(question, decoding, steering))


def record(
    question: str,
    decoding: Decoding,
    answers: Sequence[tuple[Steering, Continuation, Score | None]],
) -> None:
    """Remember the answers that are on the page. One of them must be the plain one, at α = 0."""
    plain = next(answer for steering, answer, _ in answers if steering.alpha == 0)
    keys = [_answer_key(question, decoding, steering) for steering, _, _ in answers]
    # Answers that were already on the page get no row, or they would return after “Clear”.
    previous_keys = st.session_state.get("shown", ())
    st.session_state["shown"] = keys

    rows = _table_rows()
    recent = _recent_answers()
    for key, (steering, answer, score) in zip(keys, answers, strict=True):
        if steering.alpha and key not in previous_keys and key not in rows:
            rows[key] = _row(question, decoding, steering, answer, plain)
        if key in rows:  # The threshold may have moved since the row was made.
            rows[key]["confidence"] = round(score.confidence, 3) if score else None
            rows[key]["declined"] = bool(score and score.declined)
        recent.pop(key, None)  # So that it moves to the end.
        recent[key] = answer
    for key in list(recent)[:-_MAX_RECENT_ANSWERS]:  # All but the newest.
        del recent[key]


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
    rows = list(reversed(_table_rows().values()))
    if not rows:
        return
    column = st.column_config.Column
    columns = {
        "question": column(width=150),
        "steered": column(width=330),
        "plain": column(width=330),
        "alpha": column("α", width=50),
        "k": column("K", width=50),
        "kl": column("KL", width=50),
    }
    st.subheader("History")
    st.dataframe(rows, row_height=124, hide_index=True, column_config=columns)
    with st.container(horizontal=True):
        csv = to_csv(rows)
        st.download_button("Download history", csv, "tries.csv", "text/csv", on_click="ignore")
        st.button("Clear", on_click=_table_rows().clear)
