import pytest

import itiviz
from itiviz.backend import workbench
from itiviz.steering.answers import damage_in_words
from itiviz.ui.shared import shell
from itiviz.ui.shared.controls import ALPHA_LABEL
from tests.ui.driving import html, job, press, visit, widget


def test_a_link_to_a_missing_study_says_so():
    assert "not saved here" in html(visit(shell.STEER, study="0" * 16))


def test_three_answers_are_shown_with_their_differences_and_their_damage(tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="-30", k="8", tokens="6")
    assert all(title in html(app) for title in ("Toward false", "Plain", "Toward true"))
    assert sorted(app.dataframe[0].value["alpha"]) == [-30, 30]
    assert "<mark" in html(app)
    kl = workbench.kl(itiviz.steer(tiny_study, alpha=30, heads=8))
    assert damage_in_words(kl) in html(app)
    assert f"{kl:.2f} at α = +30" in html(app)


@pytest.mark.parametrize(("kl", "words"), [(0.1, "barely"), (0.9, "less"), (1.1, "garble")])
def test_damage_is_said_in_words(kl, words):
    assert words in damage_in_words(kl)


def test_damage_is_known_once_it_is_measured(tiny_study):
    steering = itiviz.steer(tiny_study, alpha=1.23)
    assert workbench.known_kl(steering) is None
    assert workbench.kl(steering) == workbench.known_kl(steering)


def test_the_pair_layout_shows_only_the_chosen_side(tiny_study):
    page = html(visit(shell.STEER, question="Why?", alpha="-3", layout="pair", tokens="2"))
    assert "Toward false" in page
    assert "Toward true" not in page


@pytest.mark.parametrize("heads", ["picked", "points", "all"])
def test_every_choice_of_heads_gets_its_answers_and_a_picture(heads, tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="2", heads=heads, scan="k", tokens="2")
    assert "Toward true" in html(app)
    assert ("every number of heads" in html(app)) == (heads == "points")
    assert app.get("bidi_component")


def test_the_effect_on_test_questions_is_measured_on_request(tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="3", tokens="2")
    assert job("effect") is None
    press(app, "Measure this setting")
    job("effect").wait()
    assert [metric.label for metric in app.run().metric] == ["Toward false", "Plain", "Toward true"]


def test_clearing_the_history_clears_it(tiny_study):
    app = visit(shell.STEER, question="Why?", alpha="2", tokens="3")
    press(app, "Clear")
    assert not app.dataframe


def test_a_question_past_the_limit_is_refused_and_kept(tiny_study):
    app = visit(shell.STEER, question="x" * 2_001, alpha="1")
    assert "the limit is 2,000" in html(app)
    assert len(app.text_input[0].value) == 2_001


def test_a_premise_study_steers_without_a_confidence(premise_study):
    assert "has no confidence yet" in html(
        visit(shell.STEER, question="Why?", alpha="1", tokens="2")
    )


def test_a_damaged_file_leaves_the_good_one_open_as_it_was(tiny_study, tmp_path):
    good = itiviz.save_steering(itiviz.steer(tiny_study, alpha=4), tmp_path / "good.safetensors")
    itiviz.remove_study(tiny_study.id)
    app = visit(shell.STEER, question="Why?", tokens="2", file=str(good))
    widget(app, "select_slider", ALPHA_LABEL).set_value(6).run()
    app.file_uploader[0].set_value(("bad.safetensors", b"no", "application/octet-stream")).run()
    assert "bad.safetensors was not opened" in html(app)
    assert "<b>good.safetensors</b> is open" in html(app)
    assert "α = +6" in html(app)
    press(app, "Close the file")
    assert "good.safetensors" not in html(app)
