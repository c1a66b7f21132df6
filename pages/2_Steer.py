from itiviz.ui import controls, effect, history, questions, shell, steer

with shell.page("Steer", "Push the heads that tell true from false, and watch the answer change."):
    if study := shell.study():
        question = questions.box("steer")
        steering = controls.steering(study, may_load_model=True)
        decoding = steer.decoding()
        steer.answers(question, steering, decoding)
        effect.panel(steering)
        history.table()
