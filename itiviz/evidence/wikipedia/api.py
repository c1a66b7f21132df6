"""A client for the MediaWiki Action API that keeps within Wikipedia's rules for programs.

- Replies are cached for a week.
- One question gets four requests at most, retries included.
- The whole process sends one request at a time, and keeps to the limit on requests a minute.
- A server that says it is busy is asked again, after the wait that it names.

That limit is higher if the user has set a contact, an email or web address sent with each request.
"""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.evidence.wikipedia.contact import ANONYMOUS_LIMIT, IDENTIFIED_LIMIT, contact
from itiviz.models.clients.deadline import run_with_deadline

T = TypeVar("T")

REQUESTS = 4  # For one question, with its retries.
TIMEOUT_SECONDS = 10.0
LONGEST_WAIT_SECONDS = 60
CACHE_SECONDS = 7 * 24 * 3_600

_RATE_WINDOW_SECONDS = 60.5  # A minute, and a little to spare.
_BUSY_CODES = ("cirrussearch-too-busy-error", "maxlag", "ratelimited")

_one_at_a_time = threading.Lock()
# When the latest requests were sent to each address.
_sent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=IDENTIFIED_LIMIT))
_rate_limited_urls: set[str] = set()  # Those that have answered with HTTP 429.


class RefusedError(Exception):
    """The API reported an error of its own, which it does with HTTP 200."""


class MissingError(RefusedError):
    """There is no such page."""


class BusyError(Exception):
    """The server wants to be asked again after `seconds`."""

    def __init__(self, reason: str, seconds: float = 0.5) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Api:
    """The client for one question. `requests_left` counts the requests that it may still make.

    `is_private` says that the question must not be written to disk. A search's reply repeats the
    question's words, so replies are then cached only in memory.
    """

    def __init__(self, url: str, *, is_private: bool = False) -> None:
        self.url = url
        self.requests_left = REQUESTS
        self._is_private = is_private

    def fetch(self, parse: Callable[[Any], T], **parameters: str) -> T:
        """Send a request and return `parse(reply)`, which must be made of JSON values.

        The parsed result is cached in place of the reply. If `parse` raises, nothing is cached.
        """

        def download() -> dict[str, Any]:
            return {"found": parse(self._request_with_retries(parameters)), "time": time.time()}

        def is_recent(record: dict[str, Any]) -> bool:
            return bool(time.time() - record["time"] <= CACHE_SECONDS)

        entry = Entry.for_inputs(kinds.WIKIPEDIA, self.url, parameters, is_private=self._is_private)
        record = entry.load_or_compute(download, is_current=is_recent)
        return cast(T, record["found"])

    def _request_with_retries(self, parameters: dict[str, str]) -> Any:
        with _one_at_a_time:
            while self.requests_left:
                self.requests_left -= 1
                try:
                    return self._request(parameters)
                except BusyError as error:
                    if error.seconds > LONGEST_WAIT_SECONDS or not self.requests_left:
                        raise
                    time.sleep(error.seconds)
        raise BusyError("it was too busy to send every article.")

    def _request(self, parameters: dict[str, str]) -> Any:
        """Send one request, and return the part of the reply that is named after its action."""
        _wait_for_rate_limit(self.url)
        response = run_with_deadline(self._get({"format": "json", **parameters}), TIMEOUT_SECONDS)
        # HTTP 429 is "Too Many Requests", and 503 is "Service Unavailable".
        if response.status_code == 429:
            _rate_limited_urls.add(self.url)
        if response.status_code in (429, 503):
            raise _busy_error(response)
        if response.is_error:
            raise httpx.HTTPError(f"it answered with HTTP {response.status_code}.")
        reply = response.json()
        if "error" in reply:
            raise _api_error(reply["error"]["code"])
        return reply[parameters["action"]]

    async def _get(self, parameters: dict[str, str]) -> httpx.Response:
        address = quote(contact(), safe="@:/ +") or "no contact set"
        agent = {"User-Agent": f"itiviz/{version('itiviz')} ({address})"}
        # The caller's `run_with_deadline` limits the whole request, so httpx needs no timeout.
        async with httpx.AsyncClient(headers=agent, timeout=None, follow_redirects=True) as client:
            return await client.get(self.url, params=parameters)


def _busy_error(response: httpx.Response) -> BusyError:
    reason = f"it asks us to slow down (HTTP {response.status_code})."
    if response.status_code == 429 and not contact():
        reason += " It allows more once ITIVIZ_CONTACT holds your email address."
    retry_after = response.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return BusyError(reason, float(retry_after))
    return BusyError(reason)


def _api_error(code: str) -> Exception:
    message = f"it reported {code}."
    if code == "missingtitle":
        return MissingError(message)
    if code in _BUSY_CODES:
        return BusyError(message)
    return RefusedError(message)


def _wait_for_rate_limit(url: str) -> None:
    """Sleep until another request is allowed, and record it as sent.

    Wikipedia is known to have a limit. Another wiki is paced only once it has answered HTTP 429.
    """
    send_times = _sent[url]
    limit = IDENTIFIED_LIMIT if contact() else ANONYMOUS_LIMIT
    if len(send_times) >= limit and _has_rate_limit(url):
        # Wait until the oldest of the last `limit` requests is a minute old.
        next_allowed = send_times[-limit] + _RATE_WINDOW_SECONDS
        time.sleep(max(0, next_allowed - time.monotonic()))
    send_times.append(time.monotonic())


def _has_rate_limit(url: str) -> bool:
    return url in _rate_limited_urls or httpx.URL(url).host.endswith(".wikipedia.org")
