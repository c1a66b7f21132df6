"""The Steer page's truth meter: how well it does, and each answer's path."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.arrays import Floats
from itiviz.figures import TOOLBAR, colours, markup, tokens
from itiviz.figures.scatter import TokenPath, scatter, with_paths
from itiviz.models.causal.texts import Continuation, Decoding, PromptStyle
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.measures import meter
from itiviz.steering.measures.effect import scored_questions
from itiviz.steering.measures.meter import Meter
from itiviz.steering.measures.own_answers import known_own_answers, measure_own_answers
from itiviz.ui.heads import panels
from itiviz.ui.shared import permissions, progress, text, view
from itiviz.ui.shared.widgets import bind

_SLOT = "meter"

_read_once = lru_cache(maxsize=64)(meter.read_answer)


class Read(NamedTuple):
    """An answer with its title, the sign of its α, and its (token, head, head_dim)."""

    title: str
    sign: int
    answer: Continuation
    x: Floats


def _style(study: Study, decoding: Decoding) -> PromptStyle:
    with st.spinner("Waiting for the model…"):
        return pool.causal(study.model).style(decoding.prompt)


def shown(study: Study, decoding: Decoding) -> Meter | None:
    """The meter with its legend, unless it is switched off."""
    if not view.current().steer_page.meter:
        return None
    if not meter.watched(study):
        st.caption("A premise study reads questions and not answers, so it has no truth meter.")
        return None
    style = _style(study, decoding)
    gauge = meter.known_meter(study, style)
    own = known_own_answers(study, style)
    st.html(f"{tokens.legend()} &nbsp; {text.small(own.conclusion if own else gauge.trust)}")
    return gauge


def read(study: Study, question: str, answer: Continuation, decoding: Decoding) -> Floats:
    with jobs.foreground():
        return _read_once(study, question, answer, _style(study, decoding))


def panel(study: Study, decoding: Decoding, gauge: Meter, answers: Sequence[Read]) -> None:
    st.subheader("Truth meter")
    left, right = st.columns([3, 2], gap="large")
    with left:
        _paths(study, answers)
    with right:
        if gauge.separations:
            _figures(gauge)
            _own_answers(study, _style(study, decoding))
        elif permissions.current().can_run_jobs:
            _measuring(study, _style(study, decoding))
        progress.show_if_failed(_SLOT, study.id)
        st.caption(
            f"The colours are one reading of the top {len(gauge.probe.heads)} heads. The plain "
            "model reads each finished answer, so the colours come from the words, not the push."
        )


def _paths(study: Study, answers: Sequence[Read]) -> None:
    watched = {str(head): head for head in meter.watched(study)}
    state = view.current().heads
    name = state.head if state.head in watched else next(iter(watched))
    labels = {head_name: head_name for head_name in watched}
    st.selectbox("Path of head", width=160, **bind(state, "head", shown=name).for_select(labels))
    head = watched[name]
    paths = [
        TokenPath(title, colours.PATHS[sign], meter.path(study, x, head), answer.pieces)
        for title, sign, answer, x in answers
        if len(x)
    ]
    figure = with_paths(scatter(panels.cached_projection(study, (head,), "probe")), paths)
    st.plotly_chart(figure, key="paths", config=TOOLBAR)
    st.caption(
        "Each line follows an answer token by token and ends in a diamond; hover to read it. The "
        "cloud is the last tokens of held-out answers, so words within a sentence can lie far off."
    )


def _figures(gauge: Meter) -> None:
    text.notice(gauge.conclusion)
    names = {gauge.every_token: " (in use)", not gauge.every_token: ""}
    rows = [
        {
            "AUROC of": label,
            f"Fitted on last tokens{names[False]}": gauge.separations[False][i].as_fraction,
            f"On every token{names[True]}": gauge.separations[True][i].as_fraction,
        }
        for i, label in enumerate(("One token", "The mean", "The last token"))
    ]
    st.html(markup.table(rows))
    st.caption(
        f"On {gauge.answers:,} of the study's test answers or statements, unsteered, with 95% "
        "intervals. Validation answers chose which is in use."
    )


def _own_answers(study: Study, style: PromptStyle) -> None:
    if own := known_own_answers(study, style):
        text.notice(own.conclusion)
        st.caption("The local judge labelled those answers, and it makes mistakes too.")
    elif not permissions.current().can_run_jobs or not scored_questions(study):
        st.caption("It was not measured on what the model writes itself.")
    elif not progress.show_if_running(_SLOT) and st.button(
        "Measure it on the model's own answers",
        help="The model answers test questions and the local judge (0.5 GB) labels the answers.",
    ):
        work = partial(measure_own_answers, study, style)
        title = "Measuring the meter on the model's own answers."
        progress.start_and_rerun(_SLOT, title, work, study.id)


def _measuring(study: Study, style: PromptStyle) -> None:
    """Starts unasked, once."""
    work = partial(meter.measured_meter, study, style)
    title = "Measuring the meter, and fitting it to every token. It pauses while answers stream."
    key = f"meter {study.id} {style}"
    if not jobs.running(_SLOT) and (
        not st.session_state.get(key) or st.button("Measure the meter")
    ):
        st.session_state[key] = bool(progress.start_job(_SLOT, title, work, study.id))
    progress.show_if_running(_SLOT)
