"""Given only a question, the page, a link, the command and Python give one answer."""

from dataclasses import replace

import pytest

import itiviz
from itiviz.backend import workbench
from itiviz.cache import store
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.steering.learning import shipped
from itiviz.ui.shared import shell
from tests import tiny
from tests.ui.driving import html, press, visit, widget

pytestmark = pytest.mark.usefixtures("built_in")


@pytest.fixture
def asked(monkeypatch):
    """The model, strongest setting and decoding of each request for answers."""
    requests, stream_answers = [], workbench.stream_answers

    def recorded(question, steerings, decoding):
        requests.append((steerings[-1].model, steerings[-1].setting, decoding))
        return stream_answers(question, steerings, decoding)

    monkeypatch.setattr(workbench, "stream_answers", recorded)
    return requests


def test_every_way_of_asking_is_the_same_and_builds_nothing(asked, record, tiny_study):
    itiviz.remove_study(tiny_study.id)
    in_python = itiviz.ask("Why?")
    assert record("ask", "Why?")["steered"] == in_python.steered
    link = visit(shell.STEER, question="Why?")
    widget(visit(shell.STEER), "text_input", "Question").set_value("Why?").run()

    model, setting, decoding = asked[0]
    assert asked == [asked[0]] * 5  # The page without a link asks its example first.
    assert (model, setting) == (tiny_study.model, shipped.shipped().setting)
    assert (setting.direction, setting.alpha, decoding.system) == ("learned", 1, NEUTRAL_SYSTEM)
    assert "direction" not in link.query_params
    assert itiviz.studies() == []


def test_a_link_to_a_question_means_the_same_whatever_is_saved(asked, contrast_csv, tmp_path):
    other = itiviz.build(tiny.save(tmp_path / "other", seed=1), contrast_csv)
    app = visit(shell.STEER, question="Why?", tokens="2")
    assert asked[-1][0] == shipped.shipped().model
    widget(app, "select_slider", "Strength α").set_value(0.5).run()
    state = app.switch_page(shell.HEADS).run().session_state["view"]
    assert state.study.id == other.id
    assert (state.steering.direction, state.steering.alpha) == ("auto", None)


def test_a_moved_slider_stays_on_the_built_in_offsets_after_a_reload(asked):
    app = visit(shell.STEER, question="Why?", tokens="2")
    widget(app, "select_slider", "Strength α").set_value(0.5).run()
    visit(shell.STEER, **app.query_params)
    assert (asked[-1][1].direction, asked[-1][1].alpha) == ("learned", 0.5)


def test_alpha_or_k_without_a_direction_means_mass_mean(asked, record, tiny_study, monkeypatch):
    monkeypatch.setattr(itiviz, "build", lambda *_, **__: tiny_study)
    record("ask", "Why?", "--alpha", "2", "--max-tokens", "2")
    record("ask", "Why?", "--heads", "3", "--max-tokens", "2")
    visit(shell.STEER, question="Why?", alpha="2", tokens="2")
    assert [setting.direction for _, setting, _ in asked] == ["mass-mean"] * 3


def test_a_link_to_mass_mean_never_shows_the_built_in_offsets_instead(asked, tiny_study):
    itiviz.remove_study(tiny_study.id)
    app = visit(shell.STEER, question="Why?", alpha="2")
    assert asked == []
    assert "No study is open yet" in html(app)
    press(app, "Use the built-in steering, which needs no study")
    assert asked[-1][1].alpha == 1


def test_an_empty_system_prompt_and_a_study_s_chat_are_kept(
    asked, record, tiny_folder, contrast_csv
):
    record("ask", "Why?", "--system", "", "--max-tokens", "1")
    study = itiviz.build(tiny_folder, contrast_csv, system="Be brief.")
    itiviz.ask("Why?", itiviz.steer(study, alpha=1), max_tokens=1)
    assert [decoding.system for *_, decoding in asked] == ["", "Be brief."]


def test_the_offsets_hold_for_a_revision_with_the_same_weights(tiny_study, tmp_path, monkeypatch):
    file = shipped.shipped()
    origin = replace(file.origin, study_id="on a CPU")
    earlier = replace(file, model=replace(file.model, revision="earlier"), origin=origin)
    monkeypatch.setattr(shipped, "decode", lambda _: earlier)
    shipped.shipped.cache_clear()
    assert shipped.built_in().model == tiny_study.model
    assert shipped.shipped_offsets(tiny_study).true == pytest.approx(file.vectors.true)
    another_split = replace(tiny_study, recipe=replace(tiny_study.recipe, seed=1))
    assert shipped.shipped_offsets(another_split) is None

    retrained = replace(earlier, origin=replace(origin, signature=2 * origin.signature))
    monkeypatch.setattr(shipped, "decode", lambda _: retrained)
    shipped.shipped.cache_clear()
    assert shipped.built_in().model.revision == "earlier"
    assert shipped.shipped_offsets(tiny_study) is None


def test_the_answer_needs_no_room_in_the_cache(monkeypatch):
    def full(*_):
        raise store.unwritable("No space left on device")

    monkeypatch.setattr(store, "write_bytes", full)
    assert itiviz.ask("Why?", max_tokens=1).kl > 0


def test_the_history_outlives_a_reload_and_is_its_visitor_s():
    def questions(app):
        return set(app.dataframe[0].value["question"])

    visit(shell.STEER, visitor="b" * 32, question="Why not?", tokens="1")
    assert questions(visit(shell.STEER, visitor="b" * 32, question="How?", tokens="1")) == {
        "Why not?",
        "How?",
    }
    assert questions(visit(shell.STEER, visitor="c" * 32, question="How?", tokens="1")) == {"How?"}
