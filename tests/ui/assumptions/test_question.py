"""One question: its verdict and answer come first, and the rest opens on request."""

import re

import pytest

from itiviz.assumptions.answering import writing
from itiviz.assumptions.methods.table import METHODS
from itiviz.data import uploads
from itiviz.ui.assumptions import replies
from itiviz.ui.shared import shell
from tests.ui.driving import ME, html, job, press, visit, widget

PURR = {"question": "How come cows purr?", "evidence": ""}
NOT_SETTLED = "? Checked, but not settled"
THRESHOLD = "Call it false above this chance"

pytestmark = pytest.mark.usefixtures("scripted")


def add_document(words):
    uploads.save_upload("notes.txt", words.encode(), ME, is_document=True)


def headline(app):
    return re.search('class="headline"[^>]*>([^<]*)', html(app))[1]


def statements(app):
    return re.findall('class="statement">([^<]*)', html(app))


def edit(app, assumptions):
    next(area for area in app.text_area if "One statement" in area.label).set_value(assumptions)
    press(app, "Check these")


def test_the_verdict_the_marked_question_and_the_correction_precede_the_list(scripted):
    add_document("Gogh was a **Dutch** painter.")
    question = "Why did the Belgian painter Gogh move?"
    scripted.lines[question] = "- Gogh moved.\n- Gogh was a Belgian painter.\n"
    scripted.stances["Gogh was a **Dutch** painter.", "Gogh was a Belgian painter."] = (0, 0.9)
    page = html(visit(shell.ASSUMPTIONS, question=question))
    in_order = [
        "✗ The question assumes something false",
        'Why did the <mark class="false-words">Belgian</mark> painter Gogh move?',
        "<dt>It assumes</dt><dd><p>Gogh was a Belgian painter.</p>",
        "Gogh was a <b>Dutch</b> painter.",
        "What it takes for granted",
        "90% sure",
    ]
    places = [page.index(words) for words in in_order]
    assert places == sorted(places)
    assert (page.count("Why did the"), page.count('<details class="row assumption">')) == (1, 2)
    assert "**" not in page


def test_a_question_with_no_evidence_reads_as_checked_and_not_as_sound():
    app = visit(shell.ASSUMPTIONS, **PURR)
    assert headline(app) == NOT_SETTLED
    assert ("✓" in html(app), "nchecked" in html(app)) == (False, False)


def test_a_no_has_no_tick_beside_it_and_outlives_an_edit(scripted):
    add_document("Cows moo.")
    scripted.lines["Do cows purr?"] = "? Cows purr.\n"
    scripted.stances = {("Cows moo.", "Cows purr."): (0, 1), ("Cows moo.", "Cows exist."): (1, 0)}
    app = visit(shell.ASSUMPTIONS, question="Do cows purr?")
    assert (headline(app), "✓" in html(app)) == ("The answer is no", False)
    edit(app, "Cows exist.")
    assert (headline(app), statements(app)) == ("The answer is no", ["Cows exist.", "Cows purr."])


def test_the_unaided_answer_is_written_once_and_only_when_it_is_opened(scripted, monkeypatch):
    asked = []

    def answer(case):
        asked.append(case.question)
        yield "They <i>hum</i>."

    monkeypatch.setattr(writing, "stream_model_answer", answer)
    app = visit(shell.ASSUMPTIONS, **PURR)
    assert asked == []
    for _ in range(2):
        app.session_state[replies.UNAIDED_SECTION] = True
        assert "They &lt;i&gt;hum" in html(app.run())
    assert asked == [PURR["question"]]


def test_a_question_from_the_steer_page_is_checked_only_on_request():
    app = visit(shell.ASSUMPTIONS, **PURR, held="true")
    assert NOT_SETTLED not in html(app)
    press(app, "Check it")
    assert headline(app) == NOT_SETTLED


def test_another_bots_reply_gets_verdicts_and_stays_text(scripted):
    scripted.lines["They <b>hum</b>."] = "- Cows <b>hum</b>.\n"
    scripted.stances["How come cows purr? They <b>hum</b>.", "Cows <b>hum</b>."] = (1, 0)
    app = visit(shell.ASSUMPTIONS, **PURR, reply="They <b>hum</b>.")
    assert statements(app) == ["Cows purr.", "Cows &lt;b&gt;hum&lt;/b&gt;."]
    for question, is_shown in (("How come cats bark?", False), (PURR["question"], True)):
        widget(app, "text_input", "Question").set_value(question).run()
        assert ("What it claims" in html(app)) == is_shown


def test_assumptions_can_be_edited_and_the_edit_undone():
    app = visit(shell.ASSUMPTIONS, **PURR)
    edit(app, "Cattle <i>hum</i> when calm.\n\nCows exist.")
    assert statements(app) == ["Cattle &lt;i&gt;hum&lt;/i&gt; when calm. ", "Cows exist."]
    assert html(app).count("(unspoken)") == 1
    press(app, "Undo my edits")
    assert statements(app) == ["Cows purr."]


def test_removing_every_assumption_is_refused_and_can_be_undone():
    app = visit(shell.ASSUMPTIONS, **PURR)
    edit(app, "")
    assert "between 1 and 12" in html(app)
    press(app, "Undo my edits")
    assert statements(app) == ["Cows purr."]


@pytest.mark.parametrize("method", METHODS)
def test_a_link_to_any_method_opens(method):
    app = visit(shell.ASSUMPTIONS, question="Why do cows purr?", evidence="library", method=method)
    waiting = {
        "supervised": "Choose the labelled questions",
        "heads": "Train the detector",
        "combined": "Train the detector",
    }
    expected = waiting.get(method, "Check again")
    assert expected in html(app) + " ".join(button.label for button in app.button)


def test_the_detector_is_trained_on_request_and_then_used(scripted, tiny_study, premise_csv):
    question = "Why is cat 77 so zzzz?"
    scripted.lines[question] = "- Cat 77 is zzzz.\n"
    app = visit(shell.ASSUMPTIONS, question=question, evidence="", train=str(premise_csv))
    assert "A second opinion" not in html(app)
    assert "Nothing settled it" in html(app)
    press(app, "Train the detector")
    job("heads").wait()
    page = html(app.run())
    assert "Seems to assume something false" in page
    assert "likely to be false" in page
    assert page.index(NOT_SETTLED) < page.index('<details class="opinion" open>')
    widget(app, "selectbox", "Method").set_value("combined").run()
    assert headline(app) == "✗ The question assumes something false"
    assert "Decided by the heads" in html(app)
    widget(app, "slider", THRESHOLD).set_value(0.99).run()
    assert headline(app) == NOT_SETTLED
    assert app.query_params["caution"] in ("0.99", ["0.99"])
