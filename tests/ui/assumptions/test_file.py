"""A file of questions: the page leads with what was found."""

import re

import pytest

from itiviz.data import uploads
from itiviz.ui.shared import shell
from tests.ui.driving import ME, html, job, visit, widget

pytestmark = pytest.mark.usefixtures("scripted")


def check(app, questions):
    app.file_uploader[0].set_value(("list.txt", "\n".join(questions).encode(), "text/plain")).run()
    next(button for button in app.button if button.label.startswith("Check ")).click().run()
    job("batch").wait()
    assert not app.run().exception


def listed(app):
    return [int(number) for number in re.findall(r'class="statement">(\d+)\. ', html(app))]


def test_the_counts_and_the_commonest_mistake_come_before_the_questions(scripted):
    uploads.save_upload("farm.txt", b"Cows moo.", ME, is_document=True)
    scripted.stances = {
        ("Cows moo.", "Cows purr."): (0, 0.7),
        ("Cows moo.", "Cows <b>bark."): (0, 0.9),
        ("Cows moo.", "Cows moo."): (1, 0),
    }
    app = visit(shell.ASSUMPTIONS, mode="file")
    check(app, [f"How come cows {sound}?" for sound in ("moo", "purr", "graze", "<b>bark")])
    page = html(app)
    in_order = [
        "2 of 4 questions assume something false",
        "<b>1</b> not settled",
        "<b>1</b> with nothing false",
        "2 questions assume",
        'class="row question"',
    ]
    places = [page.index(words) for words in in_order]
    assert places == sorted(places)
    assert (listed(app), "<b>bark" in page) == ([4, 2, 1, 3], False)
    widget(app, "button_group", "Questions to list").set_value("sound").run()
    assert listed(app) == [1]
    app = visit(shell.ASSUMPTIONS, mode="file")
    widget(app, "text_input", "Find a question").set_value("GRAZE").run()
    assert listed(app) == [3]


def test_a_question_that_cannot_be_checked_is_not_counted_as_unsettled():
    app = visit(shell.ASSUMPTIONS, mode="file", evidence="")
    check(app, ["How come cows purr?", "Why " * 5_000])
    assert "<b>1</b> not settled" in html(app)
    assert "<b>1</b> could not be checked" in html(app)
    widget(app, "button_group", "Questions to list").set_value("unchecked").run()
    assert listed(app) == [1]


def test_a_long_list_is_shown_a_page_at_a_time():
    app = visit(shell.ASSUMPTIONS, mode="file", evidence="")
    check(app, [f"How come cow {number} purrs?" for number in range(22)])
    assert listed(app) == list(range(1, 21))
    app.session_state[app.get("pagination")[0].proto.id.split("-", 2)[2]] = 2
    assert listed(app.run()) == [21, 22]


def test_results_count_the_unsettled_and_say_when_they_are_outdated():
    app = visit(shell.ASSUMPTIONS, mode="file", evidence="")
    check(app, ["How come cows purr?"])
    assert "<b>1</b> not settled" in html(app)
    assert "from before you changed" not in html(app)
    widget(app, "slider", "Call it false above this chance").set_value(0.9).run()
    assert "from before you changed the settings" in html(app)
