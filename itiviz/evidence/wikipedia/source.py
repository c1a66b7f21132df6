"""Choosing and fetching the Wikipedia articles for a question, in at most four requests.

1. One request searches for the question's words. A short query finds only pages that have all its
   words. So if the question has a fact wrong, as in "Was Marie Curie Danish?", the search may miss
   the right page. The same request therefore also looks up the question's phrases as page titles.
2. If the search finds nothing, a shorter one is tried.
3. The remaining requests fetch the best articles as HTML, which keeps their tables and infoboxes.
"""

import re
from contextlib import suppress
from dataclasses import astuple
from typing import Any
from urllib.parse import quote, urljoin

import httpx

from itiviz.cache import kinds
from itiviz.core import settings
from itiviz.core.errors import ItivizError, encodable, first_line
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.reading import WIKIPEDIA_ORIGIN, Document, structured
from itiviz.evidence.collection import Collection, collect
from itiviz.evidence.keywords import search_words
from itiviz.evidence.wikipedia.api import REQUESTS, Api, BusyError, MissingError, RefusedError
from itiviz.evidence.wikipedia.articles import article_blocks

_QUERY_CHARACTERS = 300
_MAX_PHRASES = 50  # The API looks up no more titles at once.
_MAX_PHRASE_WORDS = 4
_TITLE_BYTES = range(3, 80)  # A phrase that is shorter or longer in UTF-8 is not tried as a title.
# A setting of Wikipedia's search, with which a page need not have every word of a long query.
_RELAXED_PROFILE = "perfield_builder_relaxed"
_SHORT_QUERY_WORDS = 3  # Even with that setting, a page must have every word of a query this short.
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")  # Letters and digits, with any hyphens: "COVID-19".

_REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, BusyError, RefusedError)
# What parsing raises if the server is no MediaWiki, or its reply is damaged.
_PARSING_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError, ItivizError)

# The titles that a search found, and [phrase, title] for each phrase that names a page.
_SearchResult = tuple[list[str], list[list[str]]]


class Wikipedia:
    """Wikipedia as a source of evidence. ITIVIZ_WIKIPEDIA_URL can name another wiki, or be off.

    `key` is a hash of the wiki's address. Saved results include it in their cache keys, so that
    those from different wikis are kept apart.
    """

    def __init__(self) -> None:
        self._url = settings.wikipedia_url() or ""
        self.key = kinds.WIKIPEDIA.key(self._url)
        # A demo is the app as it is served to the public. Its visitors' questions must not reach
        # the disk, so the replies are then cached only in memory.
        self._is_private = settings.demo()

    def collection(self, question: str) -> Collection:
        """Fetch the question's articles, and index them in memory."""
        return collect(self.articles(question))

    def articles(self, question: str) -> list[Document]:
        """Fetch the question's articles. Any failure becomes an ItivizError for the user."""
        if not self._url:
            raise ItivizError("Wikipedia was not searched: ITIVIZ_WIKIPEDIA_URL is off.")
        try:
            return _fetch_articles(Api(self._url, is_private=self._is_private), question)
        except _REQUEST_ERRORS as error:
            raise ItivizError(f"Wikipedia could not be searched: {first_line(error)}") from error
        except TimeoutError as error:
            raise ItivizError("Wikipedia could not be searched: it timed out.") from error
        except _PARSING_ERRORS as error:
            message = "Wikipedia could not be searched: its reply made no sense."
            raise ItivizError(message) from error


def _fetch_articles(api: Api, question: str) -> list[Document]:
    articles = []
    for position, title in enumerate(_choose_titles(api, question)):
        # Retries may have used up the requests. That is a failure only for the first article.
        if position > 0 and not api.requests_left:
            break
        with suppress(MissingError):  # The page was deleted after Wikipedia indexed it.
            articles.append(_fetch_article(api, title))
    return articles


def _fetch_article(api: Api, title: str) -> Document:
    # `api.fetch` caches what `parse` returns as JSON. So each block (a heading, paragraph, list
    # item or table cell) becomes a tuple here, and is rebuilt below.
    def parse(reply: Any) -> list[tuple[Any, ...]]:
        html = reply["text"]["*"]
        return [astuple(block) for block in article_blocks(html)]

    rows = api.fetch(parse, action="parse", page=title, prop="text", redirects="1")
    blocks = [Block(*row) for row in rows]
    url = urljoin(api.url, f"/wiki/{quote(title.replace(' ', '_'))}")
    return structured(blocks, origin=WIKIPEDIA_ORIGIN, title=title, url=url)


def _choose_titles(api: Api, question: str) -> list[str]:
    """Return the titles of the articles to fetch, the best first."""
    words = search_words(question)  # Without stop words.
    if not words:
        return []
    phrases = _possible_titles(question, words)

    searches = 1
    try:
        hits, named_pages = _search(api, words, phrases, srqdprofile=_RELAXED_PROFILE)
    except RefusedError:  # Another wiki may not know that setting.
        hits = []
    if not hits:
        searches = 2
        hits, named_pages = _search(api, _main_words(words), phrases)

    # One page that the question names goes ahead of the search's hits, if its phrase looks like a
    # name or the search may have missed it.
    is_short_query = len(words) <= _SHORT_QUERY_WORDS
    likely = [title for phrase, title in named_pages if is_short_query or _looks_like_name(phrase)]
    titles = likely[:1] + hits + [title for _phrase, title in named_pages]
    return list(dict.fromkeys(titles))[: REQUESTS - searches]  # Each article takes one request.


def _main_words(words: list[str]) -> list[str]:
    """Return the first two capitalised words, or else the longest word."""
    capitalised = [word for word in words if word[0].isupper() and len(word) > 1]
    return capitalised[:2] or [max(words, key=len)]


def _looks_like_name(phrase: str) -> bool:
    """Whether it has several words, or is not all in lower case."""
    return " " in phrase or not phrase.islower()


def _possible_titles(question: str, words: list[str]) -> list[str]:
    """List the question's phrases that start and end in one of its search `words`.

    Names come first, and then longer phrases. Each is also tried in the singular, and with capitals
    if the question has none.
    """
    tokens = _WORD.findall(question)
    keywords = {word.lower() for word in words}
    positions = [i for i, token in enumerate(tokens) if token.lower().split("-")[0] in keywords]
    runs = [
        tokens[first : last + 1]
        for first in positions
        for last in positions
        if first <= last < first + _MAX_PHRASE_WORDS
    ]

    def best_first(run: list[str]) -> tuple[bool, int]:
        is_name = run[0][0].isupper() and run[-1][0].isupper()
        return not is_name, -len(run)

    is_typed_in_lower_case = question[1:].islower()  # A capital first letter does not count.
    spellings = []
    for run in sorted(runs, key=best_first):
        phrase = " ".join(run)
        spellings += [phrase, phrase.removesuffix("s")]
        if is_typed_in_lower_case and len(run) > 1:
            spellings.append(phrase.title())
    titles = [phrase for phrase in dict.fromkeys(spellings) if len(phrase.encode()) in _TITLE_BYTES]
    return titles[:_MAX_PHRASES]


def _search(api: Api, words: list[str], phrases: list[str], **options: str) -> _SearchResult:
    """Search for the words and look up the phrases as titles, in one request."""

    def parse(reply: Any) -> _SearchResult:
        # `encodable` replaces any character that UTF-8 cannot encode.
        hits = [encodable(hit["title"]) for hit in reply["search"]]
        return hits, _named_pages(reply, phrases)

    # In lower case, since AND, OR and NOT are operators.
    terms = " ".join(words).lower()[:_QUERY_CHARACTERS]
    search = {
        "list": "search",
        "srsearch": terms,
        "srwhat": "text",
        "srnamespace": "0",  # Articles only.
        "srlimit": "3",
    }
    # Follow redirects, and mark the disambiguation pages.
    lookup = {
        "titles": "|".join(phrases),
        "redirects": "1",
        "prop": "pageprops",
        "ppprop": "disambiguation",
    }
    return api.fetch(parse, action="query", **search, **lookup, **options)


def _named_pages(reply: Any, phrases: list[str]) -> list[list[str]]:
    """Return [phrase, title] for each phrase that leads to an article."""
    # The wiki says how it respelled each phrase ("paris" to "Paris"), and where that redirects.
    normalized = {move["from"]: move["to"] for move in reply.get("normalized", ())}
    redirects = {move["from"]: move["to"] for move in reply.get("redirects", ())}
    pages = reply.get("pages", [])
    if not isinstance(pages, list):  # MediaWiki sends a list, or an object by the pages' ids.
        pages = pages.values()
    # Articles are in namespace 0. A missing page has no id, and a disambiguation has "pageprops".
    article_titles = {
        page["title"]
        for page in pages
        if page.get("ns") == 0 and "pageid" in page and "pageprops" not in page
    }

    named_pages = []
    for phrase in phrases:
        title = normalized.get(phrase, phrase)
        title = redirects.get(title, title)
        if title in article_titles:
            named_pages.append([phrase, encodable(title)])
    return named_pages
