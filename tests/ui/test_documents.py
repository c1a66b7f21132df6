import itiviz
from itiviz.data import uploads
from itiviz.evidence.wikipedia.api import Api
from itiviz.evidence.wikipedia.contact import contact
from itiviz.ui.shared import shell, visitor
from tests.faults.disks import contents
from tests.private import MARKER, traces
from tests.ui.driving import ME, choose, html, press, visit, widget

ASKED = {"question": "Why does the cafe open at noon?", "evidence": ""}


def add(app, **files):
    chosen = [(f"{name}.md", text.encode(), "text/markdown") for name, text in files.items()]
    assert not app.file_uploader[0].set_value(chosen).run().exception


def test_documents_are_listed_replaced_and_removed_and_survive_a_reload(scripted):
    scripted.answer = "because"  # No sentence answers, so the nearest ones are shown.
    add(
        visit(shell.ASSUMPTIONS, **ASKED),
        cafe="The cafe opens at nine.",
        shop="# Shop\n## Hours\nIt opens at ten. It shuts at six.",
    )
    app = visit(shell.ASSUMPTIONS, **ASKED)
    assert all(words in html(app) for words in ("at nine", "· Hours", "Open the document"))
    assert "cafe.md" not in html(visit(shell.ASSUMPTIONS, visitor="b" * 32, **ASKED))
    add(app, cafe="The cafe opens at eight.")
    assert "at eight" in html(app)
    assert "at nine" not in html(app)
    widget(app, "file_uploader", "Its new version").set_value(
        ("bar.txt", b"The bar opens.", "text/plain")
    ).run()
    assert ("bar.txt" in html(app), "cafe.md" in html(app)) == (True, False)
    press(app, "Remove")
    assert ("bar.txt" in html(app), "shop.md" in html(app)) == (True, False)


def test_a_document_that_cannot_be_read_is_named_and_the_rest_are_used(scripted):
    add(app := visit(shell.ASSUMPTIONS, **ASKED), empty=" ", cafe="The cafe opens at nine.")
    assert "empty.md holds no text" in html(app)
    assert "at nine" in html(app)


def test_the_page_offers_wikipedias_contact_setting(monkeypatch):
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", "http://127.0.0.1:9/api.php")
    app = visit(shell.ASSUMPTIONS)
    widget(app, "text_input", "Your email or web address").set_value("nobody").run()
    assert ("must be an email address" in html(app), contact()) == (True, "")
    widget(app, "text_input", "Your email or web address").set_value("ops@example.org").run()
    assert contact() == "ops@example.org"


def test_remove_leaves_no_word_of_a_document(scripted, cache_dir):
    """The question names it too, and is checked before the upload and after the removal."""
    app = visit(shell.ASSUMPTIONS, question=f"Why do {MARKER} cafes open?", evidence="")
    add(app, cafe=f"The {MARKER} cafes open at nine.")
    assert "at nine" in html(app)
    press(app, "Remove")
    assert traces(cache_dir) == []


def test_documents_and_their_columns_outlive_the_server(scripted):
    app = visit(shell.ASSUMPTIONS, **ASKED)
    table = b"Old,New\nThe cafe opens at nine.,The cafe opens at ten."
    app.file_uploader[0].set_value([("hours.csv", table, "text/csv")]).run()
    choose(app, "Text", "New")
    visitor._storage.cache_clear()
    page = html(visit(shell.ASSUMPTIONS, **ASKED))
    assert ("hours.csv" in page, "at ten" in page, "at nine" in page) == (True, True, False)
    assert "max-age=" in page


def test_home_removes_a_visitors_uploads_and_offers_their_study(tiny_folder, contrast_csv):
    mine, theirs = (
        uploads.save_upload("a.csv", contrast_csv.read_bytes(), who) for who in (ME, "b")
    )
    study = itiviz.build(tiny_folder, mine, limit=10)
    app = visit(shell.HOME)
    assert "of at most 2" in html(app)
    press(app, next(b.label for b in app.button if b.label.startswith("Remove uploaded files")))
    assert (mine.exists(), theirs.exists()) == (False, True)
    assert f"Study: {study.title}" in html(app)
    press(app, "Remove it too")
    assert itiviz.studies() == []


def test_a_demo_writes_nothing_of_a_question(scripted, tiny_study, cache_dir, monkeypatch):
    def search(self, parameters):
        title = MARKER.capitalize()
        pages = [{"title": MARKER, "ns": 0, "pageid": 1}]
        return {"search": [{"title": title}], "pages": pages, "text": {"*": f"<p>{title}.</p>"}}

    def ask(word):
        question = f"Why do {word} hunt?"
        steering = {"study": tiny_study.id, "alpha": "1", "tokens": "4"}
        visit(shell.STEER, question=question, **steering)
        visit(shell.HEADS, study=tiny_study.id, own_question=question, own_text=word)
        app = visit(shell.ASSUMPTIONS, question=question, reply=f"Why do {word} fly?")
        assert f"{word.capitalize()} hunt." in html(app)
        return set(contents(cache_dir))

    monkeypatch.setenv("ITIVIZ_DEMO", "1")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", "http://wiki.invalid/api.php")
    monkeypatch.setattr(Api, "_request", search)
    assert ask("owls") == ask(MARKER)
    assert traces(cache_dir) == []
