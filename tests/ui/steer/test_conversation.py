import pytest

import itiviz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.ui.shared import shell
from tests.ui.driving import html, press, visit, widget


def test_a_reply_goes_on_from_the_chosen_answer_until_it_is_taken_back(tiny_study):
    steering, options = itiviz.steer(tiny_study, alpha=9, heads=4), {"system": NEUTRAL_SYSTEM}
    first = itiviz.ask("Why?", steering, max_tokens=8, **options).baseline
    second = itiviz.ask("How?", steering, max_tokens=8, earlier=[("Why?", first)], **options)
    assert second.steered != itiviz.ask("How?", steering, max_tokens=8, **options).steered
    app = visit(shell.STEER, study=tiny_study.id, question="Why?", alpha="9", k="4", tokens="8")
    app.button(key="reply 1").click().run()
    assert "Type your next message" in html(app)
    widget(app, "text_input", "Question").set_value("How?").run()
    assert app.dataframe[-1].value["steered"][0] == second.steered
    press(app, "Take back the last turn")
    assert widget(app, "text_input", "Question").value == "Why?"


def test_a_link_gives_another_visitor_the_earlier_turns(tiny_study):
    app = visit(shell.STEER, study=tiny_study.id, question="Why <b>?", alpha="9", tokens="4")
    app.button(key="reply 2").click().run()
    widget(app, "text_input", "Question").set_value("How?").run()
    other = visit(shell.STEER, visitor="b" * 32, **app.query_params)
    assert "<b>You</b> Why &lt;b&gt;?" in html(other)
    assert set(other.dataframe[0].value["steered"]) <= set(app.dataframe[0].value["steered"])
    press(other, "Start again")
    assert "earlier" not in other.query_params


def test_turns_that_are_too_long_for_a_link_outlive_a_reload_and_say_so(tiny_study, monkeypatch):
    monkeypatch.setattr("itiviz.ui.shared.conversation._MAX_LINK_BYTES", 5)
    app = visit(shell.STEER, study=tiny_study.id, question="Why?", alpha="9", tokens="2")
    app.button(key="reply 2").click().run()
    assert "Why" not in str(app.query_params)
    assert "<b>You</b> Why?" in html(visit(shell.STEER, **app.query_params))
    assert "are left out" in html(visit(shell.STEER, visitor="b" * 32, **app.query_params))


@pytest.mark.parametrize("earlier", ["[", "[[1, 2]]", '[["Why?"]]'])
def test_turns_that_make_no_sense_are_ignored(earlier, tiny_study):
    page = html(visit(shell.STEER, question="Why?", alpha="1", tokens="1", earlier=earlier))
    assert "<b>You</b>" not in page
    assert "Toward true" in page
