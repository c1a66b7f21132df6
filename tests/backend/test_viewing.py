"""A document is shown as the checker has it, and a quote is found at its own place in it."""

from dataclasses import replace

import pytest

from itiviz.assumptions.breakdown import Quote
from itiviz.assumptions.deciding.verdicts import to_quote
from itiviz.backend import viewing
from itiviz.backend.viewing import Position, ReadDocument
from itiviz.core.errors import ItivizError
from itiviz.data import documents, uploads
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.reading import Document
from itiviz.evidence.collection import open_collection
from itiviz.evidence.passages import passages
from itiviz.evidence.ranking import Match
from itiviz.evidence.wikipedia.source import Wikipedia
from itiviz.ui.assumptions import document_html
from tests.evidence import test_wikipedia

wikipedia = test_wikipedia.server

HANDBOOK = b"""# Handbook

## Pool

It is free. Bring a <b>towel</b> & soap. It is free. Shoes stay outside.

You may bring:

- a ball
- a float

## Prices rise every single year

| Room | Weekday | Weekend |
|---|---|---|
| Tower | 90 | 120 |
| Garden | 90 | 100 |
"""


def upload(name="handbook.md", content=HANDBOOK):
    return uploads.find(uploads.save_upload(name, content, "me", is_document=True))


def quote_of(excerpt):
    return to_quote(Match(excerpt, 0.0, 0.0))


def whole_html(document, marked=None):
    return document_html.part_html(document, range(len(document.passages)), marked)


def test_every_unit_is_found_at_its_own_place_even_where_words_repeat():
    mine = upload()
    document = viewing.open_upload(mine)
    texts = []
    for index, passage in enumerate(document.passages):
        for excerpt in passage.excerpts:
            quote = quote_of(excerpt)
            source = viewing.open_source_of(quote, "Why?", [upload("other.md", b"Hello."), mine])
            assert source.locate(quote) == Position(index, excerpt.position)
            texts.append(quote.text)
    assert texts.count("It is free.") == 2
    assert document.locate(replace(quote, text="It is dear.")) is None


def test_headings_items_and_cells_are_shown_once_with_their_leads():
    document = viewing.open_upload(upload())
    (cell,) = document.search("tower, WEEKEND")
    html = whole_html(document, cell)
    assert html.count("Prices rise every single year") == 1
    assert "<h3>Handbook</h3><h4>Pool</h4><p>It is free. Bring a towel &amp; soap." in html
    assert '<p class="lead">You may bring:</p><p class="item">a ball</p><p class="item">' in html
    assert '<span class="lead">Tower, Weekend:</span> <span><mark>120</mark></span>' in html


def test_pages_are_numbered_and_markup_stays_text():
    blocks = (
        Block("heading", "<i>Fees", 2, page=1),
        Block("text", "<img src=x> is one.", page=1),
        Block("cell", "<u>", page=2, names="<s>Row"),
    )
    document = ReadDocument("a", list(passages(Document("<a>", "", "a.pdf", blocks=blocks))))
    html = whole_html(document)
    assert html.index("Page 1") < html.index("is one.") < html.index("Page 2") < html.index("Row")
    assert not any(tag in html for tag in ("<i>", "<img", "<u>", "<s>", "<a>"))


def test_a_heading_is_found_once():
    document = viewing.open_upload(upload())
    assert (document.search("pool"), document.search(" ")) == ([Position(0, 0)], [])


def test_a_quote_opens_no_file_that_is_not_among_the_visitors_own(tmp_path):
    theirs = upload()
    quote = quote_of(viewing.open_upload(theirs).passages[0].excerpts[0])
    assert viewing.open_source_of(quote, "Why?", []) is None
    (file := tmp_path / "notes.md").write_text("It is free.")
    for path in (file, theirs.path):
        assert viewing.open_source_of(Quote("It is free.", str(path), ""), "Why?", []) is None


def test_a_quote_from_the_library_opens_its_article_alone():
    library, _ = open_collection(documents.LIBRARY)
    quote = quote_of(library.by_keywords("dolphin")[0].excerpts[1])
    article = viewing.open_source_of(quote, "Why?", [])
    assert {passage.title for passage in article.passages} == {"Dolphin"}
    assert article.locate(quote) == Position(0, 1)


def test_a_wikipedia_article_opens_from_the_cache(wikipedia):
    question = "Why do sea otters fly?"
    (excerpt,) = Wikipedia().collection(question).by_keywords("sea otter")[0].excerpts
    quote, n_requests = quote_of(excerpt), len(wikipedia.seen)
    article = viewing.open_source_of(quote, question, [])
    assert article.locate(quote) == Position(0, 0)
    # Only the page that was missing is asked for again.
    assert [request.get("page") for request in wikipedia.seen[n_requests:]] == ["Gone"]
    with pytest.raises(ItivizError, match="no longer finds"):
        viewing.open_source_of(replace(quote, source=f"The old {quote.source}"), question, [])
