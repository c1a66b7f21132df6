"""The Evaluate page's “Written answers”: how many written answers are right, wrong and declined.

A *steering* pushes some attention heads toward true answers. Its answers are withheld below the
*confidence* that is set with the steering. They are graded on a *quiz*, which has questions with
their right answers. A *study* that was built from a quiz supplies its own test questions.

The answers are written by a background job, and cached. The `Scorecard` that counts them is made
anew on each run, so it follows the threshold at once. `view.current()` holds the visitor's choices,
and `bind` ties a widget to one.
"""

from pathlib import Path

import streamlit as st

from itiviz.confidence.studies import is_quiz_study
from itiviz.core import limits
from itiviz.core.progress import silent
from itiviz.data.catalog import QUIZ_HELD_OUT
from itiviz.data.files import tables
from itiviz.figures import TOOLBAR, markup
from itiviz.figures.declining import trade_off
from itiviz.steering.evaluation.answers import AnswerEvaluation
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results import scorecard_text
from itiviz.steering.results.scorecard import Scorecard
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import work
from itiviz.ui.shared import controls, conversation, files, text, view, widgets
from itiviz.ui.shared.widgets import bind


def show_section(steering: Steering) -> None:
    """Draw the button that has the questions answered, and the scorecard once they are."""
    if steering.poles.are_named:
        text.notice(
            f"This section does not measure {steering.poles.subject}. It counts right answers, "
            "and so shows what the steering costs in knowledge."
        )
    button_row = st.container(horizontal=True, vertical_alignment="center")
    protocol = _chosen_protocol(steering)
    if protocol is None:  # The visitor's file cannot be read, and the form has said why.
        return
    evaluation = AnswerEvaluation(steering, protocol)
    is_measured = evaluation.is_measured()
    source = Path(protocol.on).name if protocol.on else "this study's test questions"

    with button_row:
        if not is_measured:
            title = f"Answering {source} with {steering.setting}"
            work.start_button("Answer the questions", title, evaluation.measure, primary=True)
        st.html(f"{text.strong(str(steering.setting))} {text.small(f'· tested on {source}')}")
    work.show_status()
    if not is_measured:
        work.show_no_result(
            "The model will answer each question plainly, when told to say if it is unsure, and "
            "with the push. Each answer is graded against the right ones. With the default model, "
            "a hundred questions take about a minute."
        )
        return
    card = evaluation.scorecard(silent, controls.decline_below(steering), error_rate=None)
    _show_scorecard(card, evaluation)


def _chosen_protocol(steering: Steering) -> Protocol | None:
    """Draw the choice of questions. They are asked under the Steer page's system prompt."""
    state = view.current()
    has_own_quiz = steering.study is not None and is_quiz_study(steering.study)
    quiz: str | None = state.evaluate.quiz
    with st.expander("Choose the questions"):
        files.uploader(
            "Your own: a table with the columns question and answer",
            bind(state.evaluate, "quiz"),
            tables.SUFFIXES,
            help="An answer may be a list of the ways to write it. An empty list says that the "
            "question has no right answer.",
        )
        if quiz:
            quiz = files.review(quiz, ["quiz"])
            st.button("Stop using this file", on_click=setattr, args=(state.evaluate, "quiz", ""))
        elif not has_own_quiz:
            st.caption(f"{QUIZ_HELD_OUT} is a built-in set of model-written test questions.")
        widgets.sample_size_box(
            "Test questions",
            bind(state.protocol, "questions"),
            minimum=2,
            help=f"A seeded sample, for a quicker run. At most {limits.ROWS:,}.",
        )
    if quiz is None:
        text.notice(
            "The file of questions cannot be used yet. See “Choose the questions”.", "warning"
        )
        return None
    return Protocol(
        on=quiz or (None if has_own_quiz else QUIZ_HELD_OUT),
        questions=state.protocol.questions,
        chat=True,
        system=state.steer_page.system,
        earlier=conversation.earlier_turns("protocol"),
    )


def _show_scorecard(card: Scorecard, evaluation: AnswerEvaluation) -> None:
    text.notice(card.reading)
    for warning in card.warnings:
        text.notice(warning, "warning")
    st.html(markup.table(scorecard_text.table(card)))
    text.caption(scorecard_text.ABOUT_TABLE)
    if card.separation:
        left, right = st.columns([3, 1], gap="large")
        left.plotly_chart(trade_off(card), config=TOOLBAR)
        with right:
            _threshold_picker(evaluation)
            text.caption(
                "Of the answers with a confidence of 80%, 80% should be right. Here the two "
                f"differ by {100 * card.separation.calibration_error:.0f} points on average."
            )
    with st.expander("Every answer, with its grade"):
        st.dataframe(card.tables()["answers"], hide_index=True)
    work.download_buttons(card)


def _threshold_picker(evaluation: AnswerEvaluation) -> None:
    """Draw the box for a wanted error rate, and a button that moves the threshold to meet it."""
    state = view.current()
    if not evaluation.has_validation:
        return
    st.number_input(
        "Wrong answers that you accept, in %",
        0,
        100,
        help="As a share of all the questions. The threshold is picked on validation questions, "
        "so the test questions above may come out a little over or under.",
        **bind(state.evaluate, "error_rate").for_input(),
    )
    threshold = evaluation.pick_threshold(state.evaluate.error_rate / 100, silent)
    if threshold == 1:
        text.notice("Only declining every answer keeps the wrong ones that rare. Accept more.")
        return
    st.button(
        f"Decline below {threshold:.0%}",
        on_click=setattr,
        args=(state.steering, "decline_below", threshold),
        disabled=state.steering.decline_below == threshold,
    )
