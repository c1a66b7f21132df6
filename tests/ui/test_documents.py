from itiviz.evidence.wikipedia.contact import contact
from itiviz.ui.shared import shell
from tests.ui.driving import html, press, visit, widget

ASKED = {"question": "Why does the cafe open at noon?", "evidence": ""}


def add(app, **files):
    uploads = [(f"{name}.md", text.encode(), "text/markdown") for name, text in files.items()]
    assert not app.file_uploader[0].set_value(uploads).run().exception


def test_documents_are_listed_replaced_and_removed_and_survive_a_reload(scripted):
    scripted.cosine = 0.2  # No sentence answers, so the nearest ones are shown.
    add(
        visit(shell.ASSUMPTIONS, **ASKED),
        cafe="The cafe opens at nine.",
        shop="# Shop\n## Hours\nIt opens at ten. It shuts at six.",
    )
    app = visit(shell.ASSUMPTIONS, **ASKED)
    assert all(words in html(app) for words in ("at nine", "· Hours", "Show it in the text"))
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
