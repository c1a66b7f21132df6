"""Opens a document as the checker has read it, and finds a quote in it.

A document is shown from its search index, and not from its file, so it has exactly the text that
can become evidence. That text is a list of *passages*, each of a few *units*: sentences, list items
and table cells.

Only three kinds of document can be opened: the visitor's own uploads, the articles of the built-in
library, and those of Wikipedia. None is ever looked up by a path.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from itiviz.assumptions.breakdown import Quote
from itiviz.core.errors import ItivizError
from itiviz.data import documents
from itiviz.data.structure.reading import LIBRARY_ORIGIN, WIKIPEDIA_ORIGIN
from itiviz.data.uploads import Upload
from itiviz.evidence.collection import Collection, open_collection
from itiviz.evidence.passages import Passage


class Position(NamedTuple):
    """Where a unit is: the index of its passage in the document, and its own in that passage."""

    passage: int
    unit: int


@dataclass(frozen=True)
class ReadDocument:
    """A document's passages in reading order. `notices` say what in its file could not be read."""

    name: str
    passages: Sequence[Passage]
    notices: Sequence[str] = ()
    url: str = ""

    def locate(self, quote: Quote) -> Position | None:
        """Find the quoted unit. Of several with the same words, its surroundings tell which."""
        with_same_words = []
        for index, passage in enumerate(self.passages):
            if (passage.source, " > ".join(passage.section)) != (quote.source, quote.section):
                continue
            for excerpt in passage.excerpts:
                # The later items of a quoted list are given without their lead-in.
                if quote.text not in (excerpt.as_quote, excerpt.unit.text):
                    continue
                position = Position(index, excerpt.position)
                is_on_its_page = excerpt.unit.page == quote.page
                if is_on_its_page and excerpt.surrounding_text() == (quote.before, quote.after):
                    return position
                with_same_words.append(position)
        return with_same_words[0] if with_same_words else None

    def search(self, words: str) -> list[Position]:
        """Find the units that have these words, in upper or lower case.

        A cell's row and column count as its words. A heading counts for the first unit below it.
        """
        wanted = " ".join(words.casefold().split())
        if not wanted:
            return []
        found = []
        last_heading = ""
        for index, passage in enumerate(self.passages):
            heading = passage.indexed_title
            is_in_new_heading = heading != last_heading and wanted in heading.casefold()
            last_heading = heading
            for number, unit in enumerate(passage.units):
                is_in_unit = wanted in f"{unit.lead} {unit.text}".casefold()
                if is_in_unit or (number == 0 and is_in_new_heading):
                    found.append(Position(index, number))
        return found


def open_upload(upload: Upload) -> ReadDocument:
    """Open an uploaded document. This indexes it, unless a question has done so already."""
    collection, notices = open_collection(upload.readable)
    return ReadDocument(upload.name, _all_passages(collection), notices)


def open_source_of(
    quote: Quote, question: str, own_documents: Sequence[Upload]
) -> ReadDocument | None:
    """Open the document that a quote comes from.

    Args:
        quote: Evidence that was found for a question.
        question: That question. Wikipedia's articles are cached under it.
        own_documents: The uploads that the visitor may open.

    Returns:
        The document. It is None if it has been removed, belongs to someone else, or was never
        stored, like the evidence that a model writes.
    """
    for upload in own_documents:
        if _comes_from(quote, upload.name):
            return open_upload(upload)
    if _comes_from(quote, LIBRARY_ORIGIN):
        library, _notices = open_collection(documents.LIBRARY)
        return _article_in(library, quote)
    if _comes_from(quote, WIKIPEDIA_ORIGIN):
        return _wikipedia_article(quote, question)
    return None


def _comes_from(quote: Quote, origin: str) -> bool:
    """A quote's source is either "origin" or "Title (origin)"."""
    return quote.source == origin or quote.source.endswith(f" ({origin})")


def _all_passages(collection: Collection) -> list[Passage]:
    passages = []
    for file_name in collection.index.digests():
        passages += collection.index.of_file(file_name)
    return passages


def _article_in(collection: Collection, quote: Quote) -> ReadDocument | None:
    passages = [passage for passage in _all_passages(collection) if passage.source == quote.source]
    return ReadDocument(quote.source, passages, url=quote.url) if passages else None


def _wikipedia_article(quote: Quote, question: str) -> ReadDocument:
    """Take the article from the cached search for the question, or else search for its title."""
    from itiviz.evidence.wikipedia.source import Wikipedia  # Only now, as it imports httpx.

    title = quote.source.removesuffix(f" ({WIKIPEDIA_ORIGIN})")
    for query in (question, title):
        article = _article_in(Wikipedia().collection(query), quote)
        if article:
            return article
    raise ItivizError(f"Wikipedia no longer finds the article “{title}”.")
