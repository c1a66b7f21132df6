from itiviz.ui.shared import shell
from tests.ui.driving import html, job, press, visit

SLIDER = "Say “I don't know” below a confidence of"


def slider(app):
    return next(slider for slider in app.slider if slider.label == SLIDER)


def test_only_the_answer_toward_true_is_withheld(quiz_study):
    app = visit(shell.STEER, question="Why?", alpha="1", layout="demo", tokens="4", decline="1")
    assert html(app).count("Confidence <b>") == 3
    assert html(app).count("Withheld: ") == 1
    assert "so it was withheld" in html(app)
    assert sorted(app.dataframe[0].value["declined"]) == [False, True]
    slider(app).set_value(0).run()
    assert "Withheld: " not in html(app)
    assert "Nothing is withheld" in html(app)


def test_a_model_without_a_confidence_offers_to_fit_one(tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="1", tokens="2", decline="0.9")
    assert slider(app).disabled
    assert "Give it a confidence" in [button.label for button in app.button]


def test_evaluate_leads_with_the_answers_and_picks_a_threshold(quiz_study):
    app = visit(shell.EVALUATE, alpha="1", section="answers")
    press(app, "Answer the questions")
    job("evaluate").wait()
    assert "Declining below a confidence of 50%" in html(app.run())
    (pick,) = [button for button in app.button if button.label.startswith("Decline below")]
    percent = pick.label.removeprefix("Decline below ")
    assert f"Declining below a confidence of {percent}" in html(pick.click().run())
    assert f"{slider(app).value}%" == percent
