"""The examples and pictures for the advice on a steering that is tested by its written answers.

A *steering* pushes some attention heads toward true answers, with a strength α. It *declines* an
answer that it has little confidence in. α was chosen on validation questions, and tested on others.
"""

from collections.abc import Sequence

import streamlit as st

from itiviz.figures import markup
from itiviz.figures.advice import outcomes_by_strength, tested_outcomes
from itiviz.steering.measures.questions import Question
from itiviz.steering.results import written_advice_text
from itiviz.steering.results.advice_text import MOST_KINDS
from itiviz.steering.results.written_advice import WrittenAdvice
from itiviz.ui.evaluate import single
from itiviz.ui.shared import text


def show_examples(questions: Sequence[Question]) -> None:
    """Say how the steering will be tested, with a question of each of the first few kinds."""
    by_kind = {question.category: question for question in reversed(questions)}
    about = (
        "The model writes its own answers to questions like these. Each answer is counted as "
        "right, as wrong, or as declined if it is “I don't know”."
    )
    lines = [text.small(about)]
    for kind in sorted(by_kind)[:MOST_KINDS]:
        lines.append(f"{text.strong(by_kind[kind].text)} &nbsp;{text.small(kind)}")
    st.html(f'<div style="line-height:2;overflow-wrap:anywhere">{"<br>".join(lines)}</div>')


def show_details(advice: WrittenAdvice) -> None:
    """Draw the test beside the choice of α, and fold every answer and score away below them."""
    if advice.choices is None:
        return
    left, right = st.columns([5, 4], gap="large")
    with left:
        _show_test(advice)
    with right:
        _show_choice_of_alpha(advice)
    text.caption(written_advice_text.scope(advice))
    for warning in advice.choices.warnings:
        text.notice(warning, "warning")
    with st.expander("How sure is this?"):
        st.html(markup.table(written_advice_text.intervals(advice)))
        text.caption(
            "Each range is the 95% interval of a difference, in percentage points. The difference "
            "is clear if its range does not include 0."
        )
    with st.expander("Every written answer, with its grade"):
        st.dataframe(advice.tables()["answers"], hide_index=True)
    with st.expander("The scores at multiple choice"):
        single.show_scores(advice.choices)


def _show_test(advice: WrittenAdvice) -> None:
    st.html(tested_outcomes(advice))
    if kinds := written_advice_text.by_kind(advice):
        st.html(markup.table(kinds))


def _show_choice_of_alpha(advice: WrittenAdvice) -> None:
    tried = [strength for strength in advice.strengths if strength.outcomes]
    st.html(outcomes_by_strength(advice))
    about = (
        "The chosen α has the most right answers less wrong ones. On so few questions, a close "
        "neighbour may do as well."
    )
    if len(tried) < len(advice.strengths):
        about += " Stronger pushes were left out, as they disturb the model's other writing."
    text.caption(about)
    if advice.threshold:
        text.caption(
            "The model rates its confidence in each answer, and declines if that is below "
            f"{advice.threshold:.0%}."
        )
