"""Requests to the MediaWiki Action API: cached, counted and paced."""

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

_one_at_a_time = threading.Lock()
_sent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=IDENTIFIED_LIMIT))
_limiting: set[str] = set()


class RefusedError(Exception):
    """The API's own error, which comes with HTTP 200."""


class MissingError(RefusedError):
    """No such page."""


class BusyError(Exception):
    def __init__(self, reason: str, seconds: float = 0.5) -> None:
        super().__init__(reason)
        self.seconds = seconds


_ERRORS = {
    "missingtitle": MissingError,
    **dict.fromkeys(("cirrussearch-too-busy-error", "maxlag", "ratelimited"), BusyError),
}


class Api:
    """For one question. `left` counts the requests that it may still make.

    A search's reply repeats the question's words, so one that `is_private` stays in memory.
    """

    def __init__(self, url: str, *, is_private: bool = False) -> None:
        self.url, self.left = url, REQUESTS
        self._is_private = is_private

    def fetch(self, read: Callable[[Any], T], **parameters: str) -> T:
        """Only what `read` could make sense of is cached."""

        def download() -> dict[str, Any]:
            return {"found": read(self._patiently(parameters)), "time": time.time()}

        def is_recent(record: dict[str, Any]) -> bool:
            return bool(time.time() - record["time"] <= CACHE_SECONDS)

        entry = Entry.for_inputs(kinds.WIKIPEDIA, self.url, parameters, is_private=self._is_private)
        record = entry.load_or_compute(download, is_current=is_recent)
        return cast(T, record["found"])

    def _patiently(self, parameters: dict[str, str]) -> Any:
        with _one_at_a_time:
            busy = BusyError("it was too busy to send every article.")
            while self.left:
                self.left -= 1
                try:
                    return self._request(parameters)
                except BusyError as error:
                    if (busy := error).seconds > LONGEST_WAIT_SECONDS or not self.left:
                        break
                    time.sleep(busy.seconds)
            raise busy

    def _request(self, parameters: dict[str, str]) -> Any:
        _pace(self.url)
        response = run_with_deadline(self._get({"format": "json", **parameters}), TIMEOUT_SECONDS)
        if response.status_code == 429:
            _limiting.add(self.url)
        if response.status_code in (429, 503):
            after = response.headers.get("Retry-After", "")
            reason = f"it asks us to slow down (HTTP {response.status_code})."
            if response.status_code == 429 and not contact():
                reason += " It allows more once ITIVIZ_CONTACT holds your email address."
            raise BusyError(reason, float(after)) if after.isdecimal() else BusyError(reason)
        if response.is_error:
            raise httpx.HTTPError(f"it answered with HTTP {response.status_code}.")
        if "error" in (reply := response.json()):
            code = reply["error"]["code"]
            raise _ERRORS.get(code, RefusedError)(f"it reported {code}.")
        return reply[parameters["action"]]

    async def _get(self, parameters: dict[str, str]) -> httpx.Response:
        address = quote(contact(), safe="@:/ +") or "no contact set"
        agent = {"User-Agent": f"itiviz/{version('itiviz')} ({address})"}
        async with httpx.AsyncClient(headers=agent, timeout=None, follow_redirects=True) as client:
            return await client.get(self.url, params=parameters)


def _pace(url: str) -> None:
    """Wikipedia is known to have a limit. Another wiki is paced once it has shown one."""
    sent, limit = _sent[url], IDENTIFIED_LIMIT if contact() else ANONYMOUS_LIMIT
    if len(sent) >= limit and (url in _limiting or httpx.URL(url).host.endswith(".wikipedia.org")):
        time.sleep(max(0, sent[-limit] + 60.5 - time.monotonic()))
    sent.append(time.monotonic())
