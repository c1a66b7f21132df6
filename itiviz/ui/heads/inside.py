"""Inside the selected head: its effect, what it makes of one text, and the words that it moves."""

from functools import lru_cache

import streamlit as st

from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.figures import tokens
from itiviz.probing.analysis.inside import TextReading, read_text
from itiviz.probing.study.study import Head, Study
from itiviz.steering.effects.checks import cached_effect_check, run_effect_checks
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.effects.words import moved_words
from itiviz.ui.shared import demo, effects, progress, text, view, widgets

_CHECK = "check"
_read_once = lru_cache(maxsize=4)(read_text)


def reading(study: Study) -> TextReading | ItivizError | None:
    """Of the visitor's text, which a click on a point also fills in."""
    state = view.current()
    if not (state.own_question + state.own_text).strip():
        return None
    try:
        with st.spinner("Reading the text. The first time, the model loads…"), jobs.foreground():
            return _read_once(study, state.own_question, state.own_text)
    except ItivizError as error:
        return error


def effect(study: Study, head: Head) -> None:
    if study.kind != "contrast":
        return
    st.subheader("Does it cause anything?")
    if not (found := cached_effects(study)):
        effects.offer(study, "heads")
        return
    text.notice(found.conclusion)
    st.caption(
        "The margin is how much likelier the model finds a true answer than a false one, in nats. "
        "Effect is its change from steering one head along mass-mean at α = 1. It is an estimate."
    )
    if check := cached_effect_check(study, head):
        text.notice(check.beside(found))
    elif not (demo.on() or progress.running(_CHECK)):
        progress.ended(_CHECK, (study.id, head))
        if st.button(f"Check {head} by really steering and removing it"):
            work = lambda report: list(run_effect_checks(study, [head], report))  # noqa: E731
            progress.redraw(progress.begin(_CHECK, f"Checking {head}", work, (study.id, head)))


def one_text(study: Study, head: Head, read: TextReading | ItivizError | None) -> None:
    st.subheader(f"Inside {head}")
    with st.container(horizontal=True):
        st.text_input(
            "Question", placeholder="Click a point, or type", **widgets.bound("own_question")
        )
        if study.kind == "contrast":
            st.text_input("Answer, or a statement alone", **widgets.bound("own_text"))
    if isinstance(read, ItivizError):
        text.notice(str(read), "error")
    elif read:
        _tokens(study, head, read)
        with jobs.foreground():
            promoted, suppressed = moved_words(study, head)
        st.html(
            f"{text.strong('Its direction promotes')} {text.escape(', '.join(promoted))}<br>"
            f"{text.strong('and holds back')} {text.escape(', '.join(suppressed))}<br>"
            + text.small("The likely next words that steering it along mass-mean moves most.")
        )


def _tokens(study: Study, head: Head, read: TextReading) -> None:
    p_true = read.p_true[head].tolist()
    verdict = f"P({study.dataset.terms.true}) {p_true[-1]:.2f} at the last token, the star above."
    st.html(
        f"{text.strong('It reads')} {text.small(verdict)}"
        + tokens.coloured(read.pieces, p_true)
        + f"{tokens.legend()} {text.small('Its probe knows last tokens, so the others are rough.')}"
    )
    if read.attention is not None:
        looks = read.attention[head].tolist()
        resting = f"{looks[0]:.0%} rests on the first token, as is usual, and is not shaded."
        st.html(
            f"{text.strong('The last token attends to')} {text.small(resting)}"
            + tokens.attended(read.pieces, looks)
        )
