"""Choosing a question's articles, in at most four requests."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple
from typing import Any
from urllib.parse import quote, urljoin

import httpx

from itiviz.cache import kinds
from itiviz.core import settings
from itiviz.core.errors import ItivizError, encodable, first_line
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.reading import Document, structured
from itiviz.evidence.collection import Collection, collect
from itiviz.evidence.keywords import search_words
from itiviz.evidence.wikipedia.api import REQUESTS, Api, BusyError, MissingError, RefusedError
from itiviz.evidence.wikipedia.articles import article_blocks

_QUERY_CHARACTERS, _TITLES, _TITLE_WORDS, _ALL_MUST_MATCH = 300, 50, 4, 3
_NONSENSE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, ItivizError)
_FAILURES = (httpx.HTTPError, httpx.InvalidURL, BusyError, RefusedError)


class Wikipedia:
    def __init__(self) -> None:
        self._url = settings.wikipedia_url() or ""
        self.key = kinds.WIKIPEDIA.key(self._url)
        self._is_private = settings.demo()

    def collection(self, question: str) -> Collection:
        return collect(self.articles(question))

    def articles(self, question: str) -> list[Document]:
        if not self._url:
            raise ItivizError("Wikipedia was not searched: ITIVIZ_WIKIPEDIA_URL is off.")
        try:
            return list(_articles(Api(self._url, is_private=self._is_private), question))
        except _FAILURES as error:
            raise ItivizError(f"Wikipedia could not be searched: {first_line(error)}") from error
        except TimeoutError as error:
            raise ItivizError("Wikipedia could not be searched: it timed out.") from error
        except _NONSENSE as error:
            raise ItivizError(
                "Wikipedia could not be searched: its reply made no sense."
            ) from error


def _articles(api: Api, question: str) -> Iterator[Document]:
    """A retry costs the last article."""
    for number, title in enumerate(_titles(api, question)):
        if number and not api.left:
            return
        with suppress(MissingError):  # Deleted since it was indexed.
            blocks = api.fetch(
                _read_article, action="parse", page=title, prop="text", redirects="1"
            )
            link = urljoin(api.url, f"/wiki/{quote(title.replace(' ', '_'))}")
            yield structured(
                [Block(*row) for row in blocks], "Wikipedia, CC BY-SA 4.0", title, link
            )


def _read_article(parsed: Any) -> list[tuple[Any, ...]]:
    return list(map(astuple, article_blocks(parsed["text"]["*"])))


def _titles(api: Api, question: str) -> list[str]:
    """A search wants every word of a short query, so a false word would hide the right page.

    The same request therefore looks up the question's phrases as titles.
    """
    if not (words := search_words(question)):
        return []
    phrases, searches, hits = _phrases(question, words), 1, list[str]()
    with suppress(RefusedError):
        hits, named = _search(api, words, phrases, srqdprofile="perfield_builder_relaxed")
    if not hits:
        subject = [word for word in words if word[0].isupper() and len(word) > 1][:2]
        searches, (hits, named) = 2, _search(api, subject or [max(words, key=len)], phrases)
    sure = [title for phrase, title in named if len(words) <= _ALL_MUST_MATCH or _is_name(phrase)]
    chosen = dict.fromkeys((*sure[:1], *hits, *(title for _, title in named)))
    return list(chosen)[: REQUESTS - searches]


def _is_name(phrase: str) -> bool:
    return " " in phrase or not phrase.islower()


def _phrases(question: str, words: list[str]) -> list[str]:
    """Runs that start and end in one of the `words`: names first, and then the longer."""
    tokens, own = re.findall(r"[^\W_]+(?:-[^\W_]+)*", question), {word.lower() for word in words}
    ends = [i for i, token in enumerate(tokens) if token.lower().split("-")[0] in own]
    runs = (tokens[a : b + 1] for a in ends for b in ends if 0 <= b - a < _TITLE_WORDS)
    ordered = sorted(
        runs, key=lambda run: (not (run[0][0].isupper() and run[-1][0].isupper()), -len(run))
    )
    spellings = (
        spelling
        for phrase in map(" ".join, ordered)
        for spelling in (
            phrase,
            phrase.removesuffix("s"),
            *[phrase.title()] * (question[1:].islower() and " " in phrase),
        )
    )
    fitting = [phrase for phrase in dict.fromkeys(spellings) if 2 < len(phrase.encode()) < 80]
    return fitting[:_TITLES]


def _search(
    api: Api, words: list[str], phrases: list[str], **profile: str
) -> tuple[list[str], list[list[str]]]:
    """The hits, and each phrase that is a page's title with that title."""

    def read(query: Any) -> tuple[list[str], list[list[str]]]:
        moves = [
            {m["from"]: m["to"] for m in query.get(k, ())} for k in ("normalized", "redirects")
        ]
        pages = query.get("pages", [])  # MediaWiki sends a list or an object, by the pages' ids.
        pages = pages if isinstance(pages, list) else pages.values()
        real = {
            page["title"]
            for page in pages
            if page.get("ns") == 0 and "pageid" in page and "pageprops" not in page
        }
        titles = (moves[1].get(title, title) for title in (moves[0].get(p, p) for p in phrases))
        named = [
            [p, encodable(title)] for p, title in zip(phrases, titles, strict=True) if title in real
        ]
        return [encodable(hit["title"]) for hit in query["search"]], named

    terms = " ".join(words).lower()[:_QUERY_CHARACTERS]  # AND, OR and NOT are operators.
    search = {
        "list": "search",
        "srsearch": terms,
        "srwhat": "text",
        "srnamespace": "0",
        "srlimit": "3",
    }
    lookup = {
        "titles": "|".join(phrases),
        "redirects": "1",
        "prop": "pageprops",
        "ppprop": "disambiguation",
    }
    return api.fetch(read, action="query", **search, **lookup, **profile)
