import json
from html import escape

import pytest

import itiviz
from itiviz.backend import workbench
from itiviz.core.errors import ItivizError
from itiviz.steering.scan import scanning
from itiviz.ui.shared import shell
from itiviz.ui.shared.controls import ALPHA_LABEL, K_LABEL
from tests.ui.driving import html, visit, widget

pytestmark = pytest.mark.usefixtures("built_in")


def picture(app):
    (component,) = app.get("bidi_component")
    return json.loads(json.loads(component.proto.json)["json"])


def labels(app):
    return [stop["label"] for stop in picture(app)["content"]["stops"]]


def forbid_decoding(monkeypatch):
    monkeypatch.setattr(workbench, "stream_answers", lambda *_: pytest.fail("It decodes."))
    monkeypatch.setattr(scanning, "scan", lambda *_: pytest.fail("It scans again."))


def shown_answers(app):
    rows = app.dataframe[0].value
    return dict(zip(zip(rows["alpha"], rows["k"], strict=True), rows["steered"], strict=True))


def asked(alpha, k):
    return itiviz.ask("Why?", itiviz.load_steering().top(k).at(alpha), max_tokens=4).steered


def test_after_the_scan_a_move_of_alpha_shows_its_answers_without_decoding(monkeypatch):
    expected = {(alpha, 8): asked(alpha, 8) for alpha in (-1, 1, -2, 2, -0.25, 0.25)}
    assert len(set(expected.values())) > 1
    app = visit(shell.STEER, question="Why?", tokens="4")
    assert labels(app) == widget(app, "select_slider", ALPHA_LABEL).options
    forbid_decoding(monkeypatch)
    for alpha, label in ((2, "+2"), (-0.25, "−0.25")):
        assert not widget(app, "select_slider", ALPHA_LABEL).set_value(alpha).run().exception
        assert labels(app)[picture(app)["selected"]] == label
    assert shown_answers(app) == expected


def test_the_scan_follows_k_and_then_a_move_of_k_needs_no_decoding(monkeypatch):
    expected = {(alpha, 2): asked(alpha, 2) for alpha in (-1, 1)}
    app = visit(shell.STEER, question="Why?", tokens="4")
    widget(app, "select_slider", K_LABEL).set_value(6).run()
    counts = widget(app, "select_slider", K_LABEL).options
    assert labels(app) == [*reversed(counts), "0", *counts]
    forbid_decoding(monkeypatch)
    assert not widget(app, "select_slider", K_LABEL).set_value(2).run().exception
    assert expected.items() <= shown_answers(app).items()


def test_a_strength_between_the_stops_becomes_one_and_stays(monkeypatch):
    app = visit(shell.STEER, question="Why?", tokens="2", direction="learned", alpha="0.6")
    assert {"−0.6", "+0.6"} < set(labels(app))
    forbid_decoding(monkeypatch)
    assert not widget(app, "select_slider", ALPHA_LABEL).set_value(1).run().exception
    assert "+0.6" in labels(app)


def test_another_prompt_is_scanned_again(monkeypatch):
    app = visit(shell.STEER, question="Why?", tokens="2")
    systems, scan = [], scanning.scan

    def recorded(question, steerings, decoding, progress):
        systems.append(decoding.system)
        return scan(question, steerings, decoding, progress)

    monkeypatch.setattr(scanning, "scan", recorded)
    widget(app, "text_input", "Instructions to the model (system prompt)").set_value("Lie.").run()
    assert systems == ["Lie."]


def test_a_scan_that_fails_says_so_and_leaves_the_answers(monkeypatch):
    def fail(*_):
        raise ItivizError("No <room>.")

    monkeypatch.setattr(scanning, "scan", fail)
    page = html(visit(shell.STEER, question="Why?", tokens="2"))
    assert escape("The picture could not be made. No <room>.") in page
    assert 'class="damage"' in page


def test_a_demo_without_a_study_answers_and_scans_at_once(tiny_study, monkeypatch):
    itiviz.remove_study(tiny_study.id)
    monkeypatch.setattr("itiviz.ui.shared.open_study.is_model_downloaded", lambda _: True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    app = visit(shell.STEER, tokens="2")
    assert len(labels(app)) == 17
    assert {button.label for button in app.button} <= {"Reply", "Clear"}

    needs_study = visit(shell.STEER, question="Why?", alpha="2")
    assert "this demo has none" in html(needs_study)
    assert [button.label for button in needs_study.button] == [
        "Use the built-in steering, which needs no study"
    ]
