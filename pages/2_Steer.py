from itiviz.ui import controls, effect, history, questions, shell, steer, steering_file

with shell.page("Steer", "Push the heads that tell true from false, and watch the answer change."):
    if file := steering_file.opened():
        question = questions.box("steer")
        steer.answers(question, steering_file.controls(file), steer.decoding(has_study=False))
        history.table()
    elif study := shell.study():
        question = questions.box("steer")
        steering = controls.steering(study, may_load_model=True)
        steer.answers(question, steering, steer.decoding(has_study=True), study)
        effect.panel(steering)
        history.table()
