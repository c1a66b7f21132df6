import streamlit as st

from itiviz.ui.shared import controls, conversation, questions, shell
from itiviz.ui.steer import answers, built_in, effect, history, steering_file

with shell.page("Steer", "Push the heads that tell true from false, and watch the answer change."):
    with st.container():
        conversation.so_far()
    if file := steering_file.opened():
        answers.show(questions.box("steer"), steering_file.controls(file))
    elif built_in.applies(study := shell.current_study()):
        answers.show(questions.box("steer", prefilled=True), built_in.steering(study), study)
    elif study := shell.study():
        controls.settle(study)
        question = questions.box("steer")
        if steering := controls.steering(study, may_load_model=True):
            answers.show(question, steering, study)
            effect.panel(steering)
    else:
        built_in.offer()
    history.table()
