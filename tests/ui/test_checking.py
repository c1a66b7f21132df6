"""The Assumptions page keeps private questions private, and loses no work."""

import pytest

import itiviz
from itiviz.backend import jobs
from itiviz.core.errors import ItivizError
from itiviz.data import uploads
from itiviz.ui.shared import shell, visitor
from tests.batches import saved_text, watch
from tests.evidence import test_wikipedia
from tests.ui.driving import ME, html, job, press, visit, widget

MESSAGE = "How come Ana Lima's refund takes 30 days?"
POLICY = ("policy.md", b"A refund takes 14 days.", "text/markdown")
QUESTIONS = ["How come cows purr?", "How come cats bark?"]

wikipedia = test_wikipedia.server
pytestmark = pytest.mark.usefixtures("scripted")


def add(app, document=POLICY):
    box = next(box for box in app.file_uploader if "PDF" in box.label)
    assert not box.set_value([document]).run().exception


def ask(app, question):
    assert not widget(app, "text_input", "Question").set_value(question).run().exception


def link(app):
    return {
        name: value if isinstance(value, str) else value[0]
        for name, value in app.query_params.items()
    }


def restart():
    """Forget all that the server holds in memory."""
    jobs._jobs.clear()
    visitor._storage.cache_clear()


def check_file(app, questions=QUESTIONS):
    listed = ("list.txt", "\n".join(questions).encode(), "text/plain")
    next(box for box in app.file_uploader if "one question" in box.label).set_value(listed).run()
    next(button for button in app.button if button.label.startswith("Check ")).click().run()
    job("batch").wait()
    assert not app.run().exception


def test_pasted_text_replaces_the_default_evidence(wikipedia):
    text = POLICY[1].decode()
    for found in (itiviz.check(MESSAGE, text=text), *itiviz.check_many([MESSAGE], text=text)):
        assert {quote.source for quote in found.retrieved} == {"pasted text"}
    with pytest.raises(ItivizError, match="blank"):
        itiviz.check(MESSAGE, text="\n")
    assert wikipedia.seen == []
    itiviz.check(MESSAGE, "wikipedia", text=text)
    assert wikipedia.seen


def test_a_message_put_to_own_documents_never_reaches_wikipedia_unasked(wikipedia):
    app = visit(shell.ASSUMPTIONS)
    assert "In use: Wikipedia, the sample library" in html(app)
    widget(app, "button_group", "Evidence").set_value(["wikipedia"]).run()  # It was only left on.
    widget(app, "text_input", "Question").set_value(MESSAGE)
    add(app)
    assert "In use: policy.md. Nothing is sent to Wikipedia." in html(app)
    assert "14 days" in html(visit(shell.ASSUMPTIONS, question=MESSAGE))
    visit(shell.ASSUMPTIONS, visitor="b" * 32, **link(app))
    press(app, "Remove")
    assert "No evidence is in use" in html(app)
    visit(shell.ASSUMPTIONS, question=MESSAGE)
    visit(shell.ASSUMPTIONS, question="How come Bo Lima was refused?")
    restart()
    visit(shell.ASSUMPTIONS, **link(app))
    assert wikipedia.seen == []
    widget(app, "button_group", "Evidence").set_value(["wikipedia"]).run()
    assert wikipedia.seen


def test_an_unreadable_document_is_not_replaced_by_wikipedia(wikipedia):
    app = visit(shell.ASSUMPTIONS)
    add(app, ("scan.md", b" ", "text/markdown"))
    ask(app, MESSAGE)
    assert ("nothing is checked" in html(app), wikipedia.seen) == (True, [])


def test_a_question_from_steer_waits_in_any_tab(wikipedia, tiny_study):
    steer = visit(shell.STEER, question=MESSAGE, alpha="1", tokens="1")
    restart()
    app = visit(shell.ASSUMPTIONS, **link(steer))
    assert wikipedia.seen == []
    press(app, "Check it")
    assert (bool(wikipedia.seen), "held" in link(app)) == (True, False)


def test_edits_are_in_the_link_and_stay_with_their_question():
    app = visit(shell.ASSUMPTIONS, question=QUESTIONS[0], evidence="")
    next(box for box in app.text_area if "One statement" in box.label).set_value("Cows, big, hum.")
    press(app, "Check these")
    restart()
    app = visit(shell.ASSUMPTIONS, **link(app))
    for question, is_edited in ((QUESTIONS[0], True), (QUESTIONS[1], False), (QUESTIONS[0], True)):
        ask(app, question)
        assert ("Cows, big, hum." in html(app)) == is_edited
    press(app, "Undo my edits")
    assert "Cows, big, hum." not in html(visit(shell.ASSUMPTIONS, **link(app)))


@pytest.mark.parametrize(("demo", "sentences"), [("0", 50_000), ("1", 501)])
def test_a_reply_past_its_limit_leaves_the_questions_result(demo, sentences, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEMO", demo)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # A demo sets it, and the test's end unsets it.
    app = visit(shell.ASSUMPTIONS, question=QUESTIONS[0], evidence="", reply="No. " * sentences)
    assert "The question is checked without it." in html(app)
    assert 'class="row assumption"' in html(app)
    reloaded = visit(shell.ASSUMPTIONS, **link(app))
    assert bool(reloaded.session_state["view"].question.reply) == (demo == "0")


def test_a_file_check_outlives_the_server_until_it_is_removed(wikipedia, cache_dir):
    app = visit(shell.ASSUMPTIONS, mode="file")
    add(app)
    check_file(app, [MESSAGE, "x" * 2_001])
    restart()
    assert "Your check of list.txt is saved" in html(visit(shell.ASSUMPTIONS))
    assert "list.txt" not in html(visit(shell.ASSUMPTIONS, visitor="b" * 32, **link(app)))
    app = visit(shell.ASSUMPTIONS, mode="file")
    assert "Results for list.txt" in html(app)
    assert "limit is 2,000" in html(app)
    press(app, "Delete its results")
    assert ("Results for" in html(app), saved_text(cache_dir), wikipedia.seen) == (False, "", [])


def test_a_stopped_file_check_resumes_after_a_restart_and_goes_with_its_document(
    monkeypatch, cache_dir
):
    def fail():
        raise ItivizError("The server went down.")

    watched = watch(monkeypatch)
    watched.stop_at, watched.stop = QUESTIONS[1], fail
    app = visit(shell.ASSUMPTIONS, mode="file")
    add(app)
    check_file(app)
    restart()
    app = visit(shell.ASSUMPTIONS, mode="file")
    assert "It stopped after 1 of 2 questions." in html(app)
    press(app, "Resume")
    job("batch").wait()
    assert ("found in 2 questions" in html(app.run()), watched.asked) == (True, QUESTIONS)
    add(app, (POLICY[0], b"A refund takes 20 days.", POLICY[2]))
    assert "policy.md was not replaced" in html(app)
    assert "found in 2 questions" in html(app)
    assert "This also deletes 1 saved check" in html(app)
    (document,) = uploads.documents_of(ME)
    app.button(key=f"remove {document.key}").click().run()
    assert ("is not saved here" in html(app), saved_text(cache_dir)) == (True, "")


def test_a_list_of_questions_can_be_removed_after_a_restart(cache_dir):
    check_file(visit(shell.ASSUMPTIONS, mode="file", evidence=""))
    restart()
    assert "list.txt" not in html(visit(shell.ASSUMPTIONS, visitor="b" * 32, mode="file"))
    press(visit(shell.ASSUMPTIONS, mode="file", evidence=""), "Remove it and its checks")
    files = [path for path in cache_dir.rglob("*") if path.is_file()]
    assert not any(b"cows purr" in path.read_bytes().lower() for path in files)
