"""The Evaluate page opens on any steering, and one button says whether it helps."""

import threading
from dataclasses import replace

import pytest

import itiviz
from itiviz.backend import evaluating
from itiviz.steering.evaluation import advice
from itiviz.steering.learning import shipped
from itiviz.ui.shared import shell
from tests import quizzing
from tests.ui.driving import html, job, press, visit


@pytest.fixture(autouse=True)
def _one_alpha_is_picked(monkeypatch):
    """A random model need not gain at any α, so the weakest is picked whatever its score."""
    monkeypatch.setattr(evaluating, "default_alphas", lambda *_: (0.25, 0.5))
    monkeypatch.setattr(advice, "best_cell", lambda cells, *_: cells[0])


@pytest.fixture
def file(tiny_study, tmp_path):
    """A steering file whose study is gone."""
    path = itiviz.save_steering(itiviz.steer(tiny_study, alpha=2), tmp_path / "mine.safetensors")
    itiviz.remove_study(tiny_study.id)
    return path


@pytest.fixture
def built_in(tiny_study, tiny_folder, few_rounds, tmp_path, monkeypatch):
    """The tiny model's learned steering stands in for that of the package. No study is saved."""
    steering = itiviz.steer(tiny_study, direction="learned")
    monkeypatch.setattr(shipped, "PATH", itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    monkeypatch.setattr(shipped, "LEARNED_ON", replace(tiny_study.recipe, model=None))
    itiviz.remove_study(tiny_study.id)
    shipped.shipped.cache_clear()
    yield
    shipped.shipped.cache_clear()


def finish(app, label):
    press(app, label)
    job("evaluate").wait()
    assert job("evaluate").error is None
    assert not app.run().exception
    return html(app)


def labels(app):
    return [each.label for each in (*app.button, *app.get("download_button"))]


def find_out_and_adopt(app):
    """Return the α that was chosen."""
    assert "Does this steering help" in html(app)
    assert "Too few questions to tell" in finish(app, "Find out")
    alpha = job("evaluate").result.picks[0].alpha
    assert f"Download the steering at α = {alpha:g}" in labels(app)
    press(app, f"Try α = {alpha:g} anyway")
    assert f"α = {alpha:g} is in use" in labels(app)
    return alpha


def reload(app):
    query = {name: "".join(value) for name, value in app.query_params.items()}
    return visit(shell.EVALUATE, **query)


def test_the_built_in_steering_is_tested_and_adopted_with_no_study(built_in):
    app = visit(shell.EVALUATE, questions="4")
    assert "The built-in steering" in html(app)
    alpha = find_out_and_adopt(app)
    assert itiviz.studies() == []
    again = reload(app)
    assert "The built-in steering" in html(again)
    assert f"α = {alpha:g} is in use" in labels(again)


def test_a_file_is_tested_and_keeps_its_own_alpha(file):
    app = visit(shell.EVALUATE, file=str(file), questions="4")
    assert "The steering in mine.safetensors" in html(app)
    alpha = find_out_and_adopt(app)
    assert app.session_state["view"].steer_page.file_alpha == alpha
    assert "fitted on sums.csv" in html(app)


def test_a_steering_for_a_chat_is_tested_by_what_it_writes(
    tiny_study, tiny_model, counting_model, tmp_path, monkeypatch
):
    monkeypatch.setattr("itiviz.confidence.grading._by_entailment", lambda *_: "wrong")
    steering = quizzing.with_gate(itiviz.steer(tiny_study, alpha=1), tiny_model, intercept=-5)
    path = itiviz.save_steering(steering, tmp_path / "gated.safetensors")
    itiviz.remove_study(tiny_study.id)
    app = visit(shell.EVALUATE, file=str(path), questions="4")
    assert "The model writes its own answers" in html(app)
    assert "Too few questions to tell" in finish(app, "Find out")
    assert "The answers to 4 test questions" in html(reload(app))
    press(app, "Try α = 0.25 anyway")
    assert app.session_state["view"].steer_page.file_alpha == 0.25
    assert "On 4 questions, wrong answers" in html(reload_in(app, "export"))


@pytest.mark.parametrize(
    ("query", "remedy"), [({"questions": "4"}, "allow more"), ({}, "upload a larger set")]
)
def test_too_few_questions_are_pointed_out_before_the_wait(query, remedy, tiny_study):
    page = html(visit(shell.EVALUATE, **query))
    assert "A conclusion needs 30 test questions" in page
    assert remedy in page


def test_a_download_at_a_negative_alpha_says_where_it_pushes(tiny_study):
    app = visit(shell.EVALUATE, alpha="-2")
    assert "Download the steering at α = −2, toward false" in labels(app)


def test_a_studys_steering_is_tested_on_its_own_questions(tiny_study):
    app = visit(shell.EVALUATE, alpha="2")
    alpha = find_out_and_adopt(app)
    assert "the open study&#x27;s own set" in html(app)
    assert app.session_state["view"].steering.alpha == alpha
    assert "on 8 test questions" in html(reload_in(app, "export"))


def reload_in(app, section):
    app.query_params["section"] = section
    return reload(app)


def test_a_study_without_answers_to_choose_from_is_tested_on_the_starter_set(premise_study):
    assert "starter set that comes with itiviz" in html(visit(shell.EVALUATE, alpha="1"))


def test_a_demo_shows_saved_advice_and_offers_no_job_or_download(tiny_study, monkeypatch):
    steering = itiviz.steer(tiny_study)
    evaluating.advise(steering, itiviz.Protocol())
    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    app = visit(shell.EVALUATE)
    assert "Too few questions to tell" in html(app)
    untested = visit(shell.EVALUATE, k="5")
    assert "has not been tested here" in html(untested)
    assert not [label for label in labels(app) + labels(untested) if label.startswith("Download")]
    assert "Find out" not in labels(untested)


def test_a_file_with_only_right_answers_leads_to_the_written_answers(tiny_study, tmp_path):
    quiz = str(quizzing.write_quiz(tmp_path / "counting.jsonl"))
    app = visit(shell.EVALUATE, alpha="1", on=quiz)
    press(app, "Grade the model's own answers to it")
    assert "Answer the questions" in labels(app)
    assert "tested on counting.jsonl" in html(app)


def test_a_steering_without_a_study_has_every_section_that_needs_none(file, tmp_path):
    link = {"file": str(file), "questions": "4", "control": "false"}
    setting = visit(shell.EVALUATE, section="setting", **link)
    assert "on 4 test questions" in finish(setting, "Evaluate this setting")
    sweep = visit(shell.EVALUATE, section="sweep", alphas="-0,5; 0,5", budget="50", **link)
    assert "2 of 2 cells are scored" in finish(sweep, "Run the sweep")
    finish(sweep, "Find the best setting")
    press(sweep, next(label for label in labels(sweep) if label.startswith("Adopt")))
    assert abs(sweep.session_state["view"].steer_page.file_alpha) == 0.5
    export = visit(shell.EVALUATE, section="export", **link)
    export.text_input[-1].set_value(str(tmp_path / "baked"))
    assert "Last baked" in finish(export, "Bake")
    assert "made from a study" in html(visit(shell.EVALUATE, section="compare", **link))


def test_a_running_job_stays_in_sight_when_a_result_is_opened(tiny_study, monkeypatch):
    itiviz.evaluate(itiviz.steer(tiny_study, alpha=1), itiviz.Protocol(control=False))
    release = threading.Event()
    monkeypatch.setattr(evaluating, "advise", lambda *_, **__: release.wait(60))
    app = visit(shell.EVALUATE, alpha="1")
    try:
        press(app, "Find out")
        press(app, "Open")
        assert {"Close this result", "Stop"} <= set(labels(app))
    finally:
        release.set()


def test_an_untrained_direction_leaves_the_sections_and_the_studys_downloads(tiny_study):
    app = visit(shell.EVALUATE, direction="learned", section="export")
    assert "needs the step above" in html(app)
    assert "Download the report" in labels(app)
    assert (
        "Does it help?" in next(row for row in app.button_group if row.label == "Section").options
    )


def test_a_link_to_a_missing_study_says_so():
    assert "not saved here" in html(visit(shell.EVALUATE, study="0" * 16))


def test_a_demo_draws_no_empty_grid(tiny_study, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    app = visit(shell.EVALUATE, section="sweep")
    assert "No such result is saved" in html(app)
    assert not app.get("plotly_chart")
