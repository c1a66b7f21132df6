"""The visitor's finished tries, which outlive a reload."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from itiviz.backend import workbench
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.measures.measurements import shift_key
from itiviz.steering.shifts import Steering
from itiviz.ui.shared import demo, visitor

_Key = tuple[object, ...]
_KEPT_ANSWERS = 60


class Asking(NamedTuple):
    """All that an answer depends on, apart from the steering."""

    question: str
    decoding: Decoding


def _key(request: Asking, steering: Steering) -> _Key:
    return shift_key(steering), *request


def _answers() -> dict[_Key, Continuation]:
    answers: dict[_Key, Continuation] = st.session_state.setdefault("answers", {})
    return answers


def _tries() -> dict[_Key, dict[str, object]]:
    """A demo keeps no question beyond its tab."""
    tries: dict[_Key, dict[str, object]] = st.session_state.setdefault("tries", {})
    return tries if demo.on() else visitor.kept("tries", tries)


def recall(request: Asking, steerings: Sequence[Steering]) -> dict[Steering, Continuation]:
    """The answers that are known, as the plain one is when only α or K has moved."""
    known = {steering: _answers().get(_key(request, steering)) for steering in steerings}
    return {steering: answer for steering, answer in known.items() if answer}


def record(request: Asking, steerings: Sequence[Steering], answers: Sequence[Continuation]) -> None:
    """Every try stays in the table, but only the latest answers are kept for reuse."""
    question, decoding = request
    pairs = list(zip(steerings, answers, strict=True))
    plain = next(answer for steering, answer in pairs if not steering.alpha)
    keys, before = [_key(request, each) for each in steerings], st.session_state.get("shown", ())
    st.session_state["shown"] = keys
    for key, (steering, answer) in zip(keys, pairs, strict=True):
        if steering.alpha and key not in (*before, *_tries()):
            _tries()[key] = {
                "question": question,
                "alpha": steering.alpha,
                "k": steering.setting.k,
                "kl": round(workbench.kl(steering), 3),
                "steered": answer.text,
                "plain": plain.text,
                "direction": steering.setting.direction,
                "selection": steering.setting.selection,
                "prompt": decoding.prompt or "auto",
                "max_tokens": decoding.max_tokens,
                "temperature": decoding.temperature,
                "seed": decoding.seed,
                "study": steering.study.title
                if steering.study
                else f"A steering file for {steering.model.short_name}",
                "heads": " ".join(steering.setting.heads),
                "system": decoding.system,
                "ranking": steering.setting.ranking,
                "earlier": " || ".join(text for pair in decoding.earlier for text in pair),
            }
        _answers().pop(key, None)
        _answers()[key] = answer
    for key in list(_answers())[:-_KEPT_ANSWERS]:
        del _answers()[key]


def table() -> None:
    if not (tries := list(reversed(_tries().values()))):
        return
    st.subheader("History")
    widths = {"question": 150, "steered": 330, "plain": 330}
    columns = {name: st.column_config.Column(width=width) for name, width in widths.items()}
    for name, label in {"alpha": "α", "k": "K", "kl": "KL"}.items():
        columns[name] = st.column_config.Column(label, width=50)
    st.dataframe(tries, row_height=124, hide_index=True, column_config=columns)
    with st.container(horizontal=True):
        st.download_button(
            "Download history", to_csv(tries), "tries.csv", "text/csv", on_click="ignore"
        )
        st.button("Clear", on_click=_tries().clear)
