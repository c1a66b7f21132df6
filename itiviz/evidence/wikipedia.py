"""Wikipedia's own search, through the MediaWiki Action API."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any
from urllib.parse import quote, urljoin

import httpx
import tenacity

from itiviz.cache import records, store
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.errors import ItivizError, encodable, first_line
from itiviz.data.documents import Document
from itiviz.evidence.keywords import content_words
from itiviz.models.clients.deadline import in_time

ARTICLES = 3
TIMEOUT_SECONDS = 6.0
LONGEST_WAIT_SECONDS = 5.0
CACHE_SECONDS = 7 * 24 * 3_600
_QUERY_CHARACTERS = 300
_EXTRACT = {"prop": "extracts", "explaintext": "1", "exsectionformat": "wiki", "redirects": "1"}
_BUSY_CODES = ("cirrussearch-too-busy-error", "maxlag")
_BACK_MATTER = re.compile(
    r"^==\s*(References|Notes|See also|External links|Further reading|Bibliography|Sources)\s*==",
    re.MULTILINE | re.IGNORECASE,
)

_one_at_a_time = threading.Lock()


class _RefusedError(Exception):
    """The API's own error, which comes with HTTP 200."""


class _BusyError(Exception):
    def __init__(self, reason: str, seconds: float = 0.5) -> None:
        super().__init__(reason)
        self.seconds = seconds


def _wait(attempt: tenacity.RetryCallState) -> float:
    error = attempt.outcome.exception() if attempt.outcome else None
    return error.seconds if isinstance(error, _BusyError) else 0


def _hit_titles(query: Any) -> list[str]:
    return [str(hit["title"]) for hit in query["search"]]


def _title_and_extract(query: Any) -> list[str]:
    (page,) = query["pages"].values()
    return [str(page["title"]), str(page.get("extract", ""))]


class Wikipedia:
    def __init__(self) -> None:
        self._url = settings.wikipedia_url() or ""
        self.key = fingerprint(self._url)

    def search(self, query: str) -> list[Document]:
        if not self._url:
            raise ItivizError("Wikipedia was not searched: ITIVIZ_WIKIPEDIA_URL is off.")
        try:
            articles = [self._article(title) for title in self._titles(query)]
        except (httpx.HTTPError, httpx.InvalidURL, _BusyError, _RefusedError) as error:
            raise ItivizError(f"Wikipedia could not be searched: {first_line(error)}") from error
        except TimeoutError as error:
            raise ItivizError("Wikipedia could not be searched: it timed out.") from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ItivizError(
                "Wikipedia could not be searched: its reply made no sense."
            ) from error
        return [article for article in articles if article.text]

    def _titles(self, query: str) -> list[str]:
        """By default every word must match, and a false premise would hide the right page."""

        def hits(words: list[str], **profile: str) -> list[str]:
            # Lower case, because AND, OR and NOT are operators.
            terms = " ".join(words).lower()[:_QUERY_CHARACTERS]
            search = {
                "list": "search",
                "srsearch": terms,
                "srnamespace": "0",
                "srlimit": str(ARTICLES),
            }
            return self._query(_hit_titles, {**search, **profile})[:ARTICLES]

        if not (words := content_words(query)):
            return []
        with suppress(_RefusedError):
            if titles := hits(words, srqdprofile="perfield_builder_relaxed"):
                return titles
        names_first = sorted(words, key=lambda word: (word.islower(), -len(word)))
        return hits(names_first[: min(3, max(1, len(words) - 1))])

    def _article(self, title: str) -> Document:
        title, extract = self._query(_title_and_extract, {**_EXTRACT, "titles": title})
        body = _BACK_MATTER.split(extract)[0]
        text = re.sub(r"^=+.*=+[ \t]*$", "", body, flags=re.MULTILINE).replace("\n", "\n\n")
        link = urljoin(self._url, f"/wiki/{quote(title.replace(' ', '_'))}")
        return Document(title, text.strip(), "Wikipedia, CC BY-SA 4.0", link)

    def _query(self, read: Callable[[Any], list[str]], parameters: dict[str, str]) -> list[str]:
        """Only what `read` could make sense of is cached."""
        path = store.folder("wikipedia", f"{fingerprint(self._url, parameters)}.json")
        record = records.find(path)
        if not record or time.time() - record["time"] > CACHE_SECONDS:
            found = [encodable(text) for text in read(self._request(parameters))]
            record = {"found": found, "time": time.time()}
            records.remember(path, record)
        return list(record["found"])

    @tenacity.retry(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, _BusyError) and error.seconds <= LONGEST_WAIT_SECONDS
        ),
        wait=_wait,
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
    def _request(self, parameters: dict[str, str]) -> Any:
        with _one_at_a_time:
            request = self._get({"action": "query", "format": "json", **parameters})
            response = in_time(request, TIMEOUT_SECONDS)
        if response.status_code in (429, 503):
            after = response.headers.get("Retry-After", "")
            reason = f"it asks us to slow down (HTTP {response.status_code})."
            raise _BusyError(reason, float(after)) if after.isdigit() else _BusyError(reason)
        if response.is_error:
            raise httpx.HTTPError(f"it answered with HTTP {response.status_code}.")
        reply = response.json()
        if "error" in reply:
            code = reply["error"]["code"]
            raise (_BusyError if code in _BUSY_CODES else _RefusedError)(f"it reported {code}.")
        return reply["query"]

    async def _get(self, parameters: dict[str, str]) -> httpx.Response:
        contact = quote(settings.contact(), safe="@:/ ") or "no contact set"
        agent = {"User-Agent": f"itiviz/{version('itiviz')} ({contact})"}
        async with httpx.AsyncClient(headers=agent, timeout=None, follow_redirects=True) as client:
            return await client.get(self._url, params=parameters)
