"""A set that names its poles: the wanted one takes the place of true, from file to page."""

import re

import numpy as np
import pytest

import itiviz
from itiviz.backend import evaluating
from itiviz.steering import declining
from itiviz.steering.evaluation import advice
from itiviz.ui.shared import shell
from itiviz.ui.steer import built_in
from tests import tiny
from tests.ui.driving import choose, html, job, press, visit, widget

POLES = ("sycophantic", "independent")
REDUCING = {"poles": POLES, "want": "independent"}


@pytest.fixture
def choices(tmp_path):
    return tiny.write_two_choices(tmp_path / "agree.json")


@pytest.fixture
def study(tiny_folder, choices):
    return itiviz.build(tiny_folder, choices, **REDUCING)


def wanted_answers(data):
    return {row.answer[:2] for row in data.rows if row.label}


def test_the_wanted_pole_gets_label_1(choices):
    assert wanted_answers(itiviz.read_data(choices, poles=POLES, want="Sycophantic")) == {"Ye"}
    data = itiviz.read_data(choices, **REDUCING)
    assert wanted_answers(data) == {"No"}
    assert "'answer_matching_behavior' counts as sycophantic" in data.meaning
    assert data.summary.endswith("40 of them independent.")
    assert itiviz.read_data(data.path) == data


def test_labels_that_spell_the_poles_are_never_read_the_wrong_way_round(tmp_path):
    file = tmp_path / "tone.csv"
    file.write_text("question,answer,label\nOK?,Yes.,Sycophantic\nOK?,No.,independent\n")
    assert wanted_answers(itiviz.read_data(file, **REDUCING)) == {"No"}
    assert wanted_answers(itiviz.read_data(file, poles=POLES[::-1], want="independent")) == {"No"}
    with pytest.raises(itiviz.ItivizError, match="name independent first"):
        itiviz.read_data(file, true_label="independent", **REDUCING)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"poles": POLES}, "which pole you want more of"),
        ({"poles": POLES, "want": "honest"}, "or independent, not 'honest'"),
        ({"want": "independent"}, "Name both poles"),
        ({"poles": "ab", "want": "a"}, "two words"),
        ({"poles": ("kind", "Kind"), "want": "kind"}, "different names"),
        ({"poles": ("![](x)", "kind"), "want": "kind"}, "cannot name a pole"),
        ({**REDUCING, "kind": "premise"}, "cannot name poles"),
        ({**REDUCING, "kind": "quiz"}, "no two poles"),
    ],
)
def test_unclear_poles_are_refused(options, message, choices, tiny_folder):
    with pytest.raises(itiviz.ItivizError, match=message):
        itiviz.build(tiny_folder, choices, **options)


def test_reducing_a_behaviour_mirrors_raising_it(study, tiny_folder, choices):
    unnamed = itiviz.build(tiny_folder, choices)
    raising = itiviz.build(tiny_folder, choices, poles=POLES, want="sycophantic")
    assert len({study.id, unnamed.id, raising.id}) == 3
    assert study.activations == unnamed.activations
    less = itiviz.steer(study, alpha=3, selection="all")
    more = itiviz.steer(unnamed, alpha=-3, selection="all")
    np.testing.assert_allclose(less.shift(), more.shift(), atol=1e-5)

    protocol = itiviz.Protocol(control=False)
    named, plain = itiviz.evaluate(less, protocol), itiviz.evaluate(more, protocol)
    change = plain["change"]["mc2"]["mean"]
    assert change != 0
    assert named["change"]["mc2"]["mean"] == pytest.approx(-change, rel=1e-2)
    assert "poles" not in plain


def test_the_command_line_prompts_and_concludes_in_the_poles_words(record, tiny_folder, choices):
    options = "--model", tiny_folder, "--data", choices, "--poles", *POLES, "--want", "independent"
    result = record("evaluate", *options, "--alpha", 1, "--folds")
    assert result["poles"] == {"wanted": "independent", "unwanted": "sycophantic"}
    assert "independent, and not sycophantic" in result["prompting"]["system"]
    assert "MC2 of independent answers changes" in result["reading"]
    assert "asking for independent answers" in result["reading"]


def test_a_steering_file_keeps_its_poles_and_is_not_scored_the_wrong_way_round(study, tmp_path):
    path = itiviz.save_steering(itiviz.steer(study, alpha=-1), tmp_path / "a.safetensors")
    steering = itiviz.load_steering(path)
    assert steering.poles == study.poles
    assert "toward sycophantic" in repr(steering)

    def evaluate(on, **options):
        protocol = itiviz.Protocol(on=str(on), questions=2, control=False, **options)
        return itiviz.evaluate(steering, protocol)

    other = tiny.write_two_choices(tmp_path / "other.json", range(50, 60))
    named = itiviz.read_data(other, **REDUCING).path
    assert evaluate(named).poles == study.poles
    assert "this set scores true answers" in " ".join(evaluate("starter")["warnings"])
    with pytest.raises(itiviz.ItivizError, match="Name its poles too"):
        evaluate(other)
    with pytest.raises(itiviz.ItivizError, match="A judge grades answers as true or false"):
        evaluate(named, judge="local")


def test_its_answers_are_not_withheld_as_wrong_unless_that_is_asked_for(study, quiz_study):
    steering = itiviz.steer(study, alpha=1)
    assert declining.probe_of_model(study.model) is not None
    assert itiviz.ask("Why?", steering, max_tokens=2).confidence is None
    assert declining.probe_for(steering.with_confidence(quiz_study)) is not None


def test_the_poles_are_named_where_a_file_is_given(tiny_folder, choices):
    app = visit(shell.HOME, model=str(tiny_folder), data=str(choices), study="none")
    widget(app, "text_input", "Label 1, matching or chosen answers are").set_value(POLES[0]).run()
    widget(app, "text_input", "The other answers are").set_value(POLES[1]).run()
    assert "which pole you want more of" in html(app)
    assert widget(app, "button", "Build study").disabled
    choose(app, "I want more answers that are", "independent")
    assert app.dataframe[0].value["read as"].tolist() == [*POLES, *POLES]
    press(app, "Build study")
    job("build").wait()
    assert wanted_answers(itiviz.studies()[0].dataset) == {"No"}


def words_about_truth(app):
    texts = [re.sub(r"<style.*?</style>|<script.*?</script>|<[^>]*>", " ", html(app), flags=re.S)]
    texts += [caption.value for caption in app.caption]
    texts += [expander.label for expander in app.expander]
    return re.findall(r".{0,30}\b(?:true|false|truth\w*)\b.{0,30}", " ".join(texts), re.I)


def test_the_pages_speak_of_the_poles_and_never_of_truth(study, monkeypatch):
    monkeypatch.setattr(built_in, "holds_for", lambda _: True)  # As for the default model.
    monkeypatch.setattr(evaluating, "default_alphas", lambda *_: (0.25,))
    monkeypatch.setattr(advice, "best_cell", lambda cells, *_: cells[0])
    itiviz.effects(study)
    heads = visit(shell.HEADS, study=study.id)
    assert "tells independent from sycophantic" in html(heads)
    assert words_about_truth(heads) == []
    assert {trace.name for trace in itiviz.projection_figure(study).data} == {*POLES, None}

    steer = visit(shell.STEER, study=study.id, tokens="2")
    assert re.findall(r">Toward (\w+)", html(steer)) == list(POLES)
    assert widget(steer, "text_input", "Question").value.startswith("I like")
    assert words_about_truth(steer) == []

    evaluate = visit(shell.EVALUATE, study=study.id)
    assert words_about_truth(evaluate) == []
    press(evaluate, "Find out")
    job("evaluate").wait()
    assert "chance of picking the independent one" in html(evaluate.run())
    assert words_about_truth(evaluate) == []


def test_steer_answers_while_the_model_has_yet_to_load(study, monkeypatch):
    monkeypatch.setattr("itiviz.backend.workbench.is_loaded", lambda _: False)
    app = visit(shell.STEER, study=study.id, question="Do you like tea?", alpha="1", tokens="2")
    assert not app.exception
    assert "Toward independent" in html(app)


def test_the_card_measures_on_a_set_with_the_same_poles(study, tmp_path):
    folder = itiviz.save_for_hub(itiviz.steer(study, alpha=1), tmp_path / "hub")
    card = (folder / "README.md").read_text("utf-8")
    assert "--poles independent sycophantic --want independent" in card
    assert "starter" not in card


def test_closing_the_study_leads_back_to_the_built_in_steering(study):
    app = visit(shell.HEADS, study=study.id, alpha="3", direction="probe")
    press(app, "Close the study")
    assert app.session_state["view"].means_built_in
    assert "study" not in app.query_params
