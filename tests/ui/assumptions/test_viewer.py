"""Any document in use opens as it was read, and only for the visitor whose it is."""

import re

import pytest

from itiviz.data import uploads
from itiviz.data.structure.reading import Document
from itiviz.ui.assumptions import viewer
from itiviz.ui.shared import shell
from tests.ui.driving import ME, html, job, press, visit, widget

QUESTION = "How come the cafe opens at noon?"
CAFE = "# Cafe\n## Hours\nIt has ten seats. The cafe opens at nine."

pytestmark = pytest.mark.usefixtures("scripted")


def add(content=CAFE, name="cafe.md"):
    return uploads.find(uploads.save_upload(name, content.encode(), ME, is_document=True))


def button_beside(app, words):
    return re.search(f'class="words">{words}.*?data-quote="(\\w+)"', html(app))[1]


def press_in_browser(app, quote_id, monkeypatch):
    """AppTest runs no JavaScript, so this does what the component's callback does."""
    show = viewer.show

    def show_after_press():
        viewer.open_quote(quote_id)
        show()

    with monkeypatch.context() as patch:
        patch.setattr(viewer, "show", show_after_press)
        assert not app.run().exception


def document(app):
    return html(app).partition('class="read-document"')[2].partition("</div> ")[0]


def test_a_document_opens_before_any_question_with_the_readers_notices(monkeypatch):
    monkeypatch.setattr("itiviz.evidence.index.Index.skipped", lambda _: ["Page 2 is a picture."])
    add()
    app = visit(shell.ASSUMPTIONS)
    press(app, "Open")
    assert "<h4>Hours</h4><p>It has ten seats. The cafe opens at nine.</p>" in document(app)
    assert "Page 2 is a picture." in html(app)


def test_a_quote_opens_its_document_only_in_the_tab_that_was_shown_it(monkeypatch):
    add()
    app = visit(shell.ASSUMPTIONS, question=QUESTION)
    quote_id = button_beside(app, "The cafe opens")
    press_in_browser(app, quote_id, monkeypatch)
    assert "It has ten seats. <mark>The cafe opens at nine.</mark>" in document(app)
    other = visit(shell.ASSUMPTIONS, visitor="b" * 32, question=QUESTION, evidence="")
    press_in_browser(other, quote_id, monkeypatch)
    assert "ten seats" not in html(other)


def test_a_quote_in_a_file_check_opens_its_document(monkeypatch):
    add()
    app = visit(shell.ASSUMPTIONS, mode="file")
    app.file_uploader[0].set_value(("list.txt", QUESTION.encode(), "text/plain")).run()
    press(app, "Check 1 question")
    job("batch").wait()
    app = visit(shell.ASSUMPTIONS, mode="file")
    press_in_browser(app, button_beside(app, "It has ten"), monkeypatch)
    assert "<mark>It has ten seats.</mark>" in document(app)


def test_a_long_document_opens_at_the_quote_and_can_be_leafed_and_searched(monkeypatch):
    sections = [f"## Room {number}\nLocker {number} is red." for number in range(200)]
    sections[130] += " The cafe opens at nine."
    add("\n".join(sections))
    app = visit(shell.ASSUMPTIONS, question=QUESTION)
    press_in_browser(app, button_beside(app, "The cafe opens"), monkeypatch)
    assert "<mark>The cafe opens at nine.</mark>" in document(app)
    assert document(app).count("Locker") == 40
    press(app, "Earlier")
    assert ("Locker 119 " in document(app), "<mark>" in document(app)) == (True, False)
    widget(app, "text_input", "Find words in it").set_value("locker 19").run()
    assert "<mark>Locker 19 is red.</mark>" in document(app)
    press(app, "1 of 11: next")
    assert "<mark>Locker 190 is red.</mark>" in document(app)


def test_evidence_that_was_never_a_document_shows_its_surroundings(monkeypatch):
    recalled = Document("", "Hi there. Cafes shut.", "generated")
    monkeypatch.setattr("itiviz.assumptions.case.Case._generate_evidence", lambda _: recalled)
    app = visit(shell.ASSUMPTIONS, question=QUESTION, evidence="generated")
    press_in_browser(app, button_beside(app, "Cafes shut"), monkeypatch)
    assert "The whole document is not here" in html(app)
    assert "Hi there. <mark>Cafes shut.</mark>" in document(app)
