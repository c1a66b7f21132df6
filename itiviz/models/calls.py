"""Calling models by name, through a cache on disk, and counting what it costs."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from itiviz.cache import store
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.models.handles import Handle, Kind, identify, is_served
from itiviz.models.prompting import Prompt, Reply

T = TypeVar("T")
R = TypeVar("R")

Load = Callable[[Handle], Any]


class Stance(NamedTuple):
    """Probabilities. What is left over is neutral."""

    supports: float
    contradicts: float


@dataclass(frozen=True)
class Usage:
    """Cached calls count as they first did. Embeddings add time, but no calls or tokens."""

    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Caller:
    """One question's access to models. A cached call loads none."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._handles: dict[tuple[str, Kind | None], Handle] = {}
        self._lock = threading.Lock()
        self._counted: set[Path] = set()
        self._calls = self._tokens = 0
        self._start = time.perf_counter()

    @property
    def usage(self) -> Usage:
        """Its seconds run from this caller's creation, and leave out the loading of models."""
        return Usage(self._calls, self._tokens, time.perf_counter() - self._start)

    def handle(self, name: str, kind: Kind | None = None) -> Handle:
        if (name, kind) not in self._handles:
            self._handles[name, kind] = identify(name, kind)
        return self._handles[name, kind]

    def write(self, name: str, prompt: Prompt) -> Iterator[Reply]:
        """The reply as it grows."""
        handle = self._language(name)
        path = _path(handle, "write", asdict(prompt))
        if record := self._replayed(path):
            yield Reply(**record["value"])
            return
        model, start = self._loaded(handle), time.perf_counter()
        for reply in model.write(prompt):
            yield reply
        self._keep(path, asdict(reply), reply.tokens, start)

    def written(self, name: str, prompt: Prompt) -> Reply:
        *_, reply = self.write(name, prompt)
        return reply

    def p_yes(self, name: str, prompt: Prompt) -> float | None:
        def decide(model: Any) -> tuple[float | None, int]:
            reply: Reply = model.decide(prompt)
            return reply.p_yes, reply.tokens

        return self._cached(self._language(name), decide, "decide", asdict(prompt))

    def likelihoods(self, name: str, lead: str, texts: Sequence[str]) -> list[float]:
        handle = self.handle(name)
        return list(
            self._cached(handle, lambda m: m.likelihoods(lead, texts), "score", lead, texts)
        )

    def stances(self, name: str, premises: Sequence[str], statement: str) -> list[Stance]:
        found = self._cached(
            self.handle(name), lambda m: m.stances(premises, statement), premises, statement
        )
        return [Stance(*stance) for stance in found]

    def similarity(self, name: str, query: str, texts: Sequence[str]) -> list[float]:
        handle = self.handle(name, "embedding")
        found = self._cached(handle, lambda m: (m.similarity(query, texts), None), query, texts)
        return list(found)

    def p_false(self, folder: str, question: str) -> float:
        def classify(model: Any) -> tuple[float, int]:
            return model.p_false([question])[0], model.tokens(question)

        return self._cached(self.handle(folder, "classifier"), classify, question)

    def reading(self, handle: Handle, key: str, read: Callable[[Any], tuple[float, int]]) -> float:
        """A number read from a local model's heads, with its tokens. `key` names it."""
        return self._cached(handle, read, "heads", key)

    def _language(self, name: str) -> Handle:
        if (handle := self.handle(name)).kind == "entailment":
            raise ItivizError(f"{name} is an entailment model. This step needs a language model.")
        return handle

    def _cached(
        self, handle: Handle, call: Callable[[Any], tuple[T, int | None]], *arguments: object
    ) -> T:
        path = _path(handle, *arguments)
        if record := self._replayed(path):
            value: T = record["value"]
            return value
        model, start = self._loaded(handle), time.perf_counter()
        value, tokens = call(model)
        self._keep(path, value, tokens, start)
        return value

    def _loaded(self, handle: Handle) -> Any:
        start = time.perf_counter()
        model = self._load(handle)
        self._count(None, start - time.perf_counter())
        return model

    def _replayed(self, path: Path) -> dict[str, Any] | None:
        if (record := store.find_record(path)) and path not in self._counted:
            self._counted.add(path)
            self._count(record["tokens"], record["seconds"])
        return record

    def _keep(self, path: Path, value: object, tokens: int | None, start: float) -> None:
        seconds = time.perf_counter() - start
        with suppress(store.UnwritableError):
            store.write_record(path, {"value": value, "tokens": tokens, "seconds": seconds})
        self._counted.add(path)
        self._count(tokens, 0)

    def _count(self, tokens: int | None, seconds: float) -> None:
        with self._lock:
            self._calls += tokens is not None
            self._tokens += tokens or 0
            self._start -= seconds


def _path(handle: Handle, *arguments: object) -> Path:
    key = store.fingerprint(asdict(handle), arguments)
    return store.folder("calls", key[:2], f"{key}.json")


def each(work: Callable[[T], R], items: Sequence[T], *models: str | None) -> Iterator[R]:
    """In order. Concurrently if one of the models is served; local ones would only queue."""
    if not any(map(is_served, models)):
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(settings.concurrency())
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_time(request: Callable[[], R], seconds: float) -> R:
    """Raises TimeoutError after `seconds` in all. The caller then closes the request's client.

    An HTTP client's own timeout is for each read, so a server that trickles bytes never meets it.
    """
    outcome = Future[R]()

    def run() -> None:
        try:
            outcome.set_result(request())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no tokenizer, index or terminal takes."""
    return text.encode(errors="replace").decode()
