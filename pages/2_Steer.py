"""The Steer page: ask a question, and watch the plain and the steered answers side by side.

The steering comes from an uploaded file, from the offsets that ship with itiviz, or from the open
study (a model probed on a data set), in that order of preference.
"""

import streamlit as st

from itiviz.ui.shared import controls, conversation, open_study, questions, shell
from itiviz.ui.steer import answers, built_in, effect, history, steering_file

with shell.page("Steer", "Push the heads that tell true from false, and watch the answer change."):
    with st.container():
        conversation.show_turns()
    from_file = steering_file.upload_box()
    study = open_study.current()
    if from_file:
        question = questions.question_box("steer")
        answers.show(question, steering_file.steering_controls(from_file))
    elif built_in.applies(study):
        question = questions.question_box("steer", prefilled=True)
        answers.show(question, built_in.steering_controls(study), study)
    elif study:
        controls.pin_direction(study)
        question = questions.question_box("steer")
        if steering := controls.steering_controls(study, may_load_model=True):
            answers.show(question, steering, study)
            effect.show_panel(steering)
    else:
        shell.require_study()
        built_in.switch_button()
    history.show_table()
