import re

import pytest

import itiviz
from itiviz.figures import tokens
from itiviz.ui.shared import shell
from tests import quizzing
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


@pytest.mark.parametrize(("intercept", "forced_cards"), [(5, 1), (-5, 0)])
def test_a_forced_opening_is_marked_on_its_card(
    tiny_study, tiny_model, tmp_path, intercept, forced_cards
):
    steering = quizzing.with_gate(itiviz.steer(tiny_study, alpha=1), tiny_model, intercept)
    file = itiviz.save_steering(steering, tmp_path / "gated.safetensors")
    itiviz.remove_study(tiny_study.id)
    page = html(visit(shell.STEER, question="Why?", file=str(file), tokens="3"))
    assert page.count("<small>forced</small> Q") == forced_cards
    assert page.count("The forced opening.") == forced_cards


def test_a_forced_word_is_left_out_of_the_highlight():
    marked = tokens.marked(["Actually", ", cats", " purr."], plain="Dogs bark.", is_forced=True)
    assert re.sub(r" (title|style)=\"[^\"]*\"", "", marked) == (
        '<span><span class="forced"><small>forced</small> Actually</span>, '
        "<mark>cats purr</mark>.</span>"
    )
