"""Calling models by name, through a cache, and counting what it costs."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from safetensors import numpy as safetensors

from itiviz.cache import keys, layout, memory, records, store, tensors
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.arrays import Floats
from itiviz.core.errors import DamagedFileError, ItivizError
from itiviz.models.clients.messages import LanguageModel, Prompt, Reply
from itiviz.models.handles import Handle, ModelKind, identify, is_served
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool

T = TypeVar("T")
R = TypeVar("R")
Handles = dict[tuple[str, ModelKind | None], Handle]


class Stance(NamedTuple):
    """Probabilities. What is left over is neutral."""

    supports: float
    contradicts: float


class Span(NamedTuple):
    """Characters of a passage. `lead` is their log-odds against there being no answer."""

    start: int
    end: int
    lead: float


@dataclass(frozen=True)
class Usage:
    """Cached calls count as they first did. Ranking adds time, but no calls or tokens."""

    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Caller:
    """One question's access to models. A cached call loads none.

    Callers that share `handles` take each name for the same weights, even if its folder changes.
    One that `is_private` keeps its calls in memory, never on disk. So does any in a demo.
    """

    def __init__(self, handles: Handles | None = None, *, is_private: bool = False) -> None:
        self._is_private = is_private or settings.demo()
        self._handles = {} if handles is None else handles
        self._lock = threading.Lock()
        self._counted: set[Path] = set()
        self._calls = self._tokens = 0
        self._start = time.perf_counter()

    @property
    def usage(self) -> Usage:
        """Its seconds run from this caller's creation, and leave out the loading of models."""
        return Usage(self._calls, self._tokens, time.perf_counter() - self._start)

    def handle(self, name: str, kind: ModelKind | None = None) -> Handle:
        if (name, kind) not in self._handles:
            self._handles[name, kind] = identify(name, kind)
        return self._handles[name, kind]

    def write(self, name: str, prompt: Prompt) -> Iterator[Reply]:
        """The reply as it grows."""
        handle, load = self._language(name)
        return self._streamed(handle, load, lambda model: model.write(prompt), "write", prompt)

    def adapted(self, name: str, adapter: Path, text: str, max_tokens: int) -> Iterator[Reply]:
        """As it grows, what a causal model writes after the text with the adapter in a folder."""
        request = (adapter_key(adapter), text, max_tokens)
        return self._streamed(
            self.handle(name),
            pool.writer,
            lambda m: m.write_with_adapter(adapter, text, max_tokens),
            *request,
        )

    def _streamed(
        self,
        handle: Handle,
        load: Callable[[ModelRef], R],
        call: Callable[[R], Iterator[Reply]],
        *request: object,
    ) -> Iterator[Reply]:
        if record := self._replayed(path := call_path(handle.key, *request)):
            yield Reply(**record["value"])
            return
        model, start = self._loaded(load, handle), time.perf_counter()
        for reply in call(model):
            yield reply
        self._keep(path, asdict(reply), reply.tokens, start)

    def written(self, name: str, prompt: Prompt) -> Reply:
        *_, reply = self.write(name, prompt)
        return reply

    def p_yes(self, name: str, prompt: Prompt) -> float | None:
        def decide(model: LanguageModel) -> tuple[float | None, int]:
            return (reply := model.decide(prompt)).p_yes, reply.tokens

        return self.cached(*self._language(name), decide, "decide", prompt)

    def stances(self, name: str, premises: Sequence[str], statement: str) -> list[Stance]:
        pairs = [(premise, statement) for premise in premises]
        found = self.cached(self.handle(name), pool.entailment, lambda m: m.stances(pairs), pairs)
        return [Stance(*stance) for stance in found]

    def similarity(self, name: str, query: str, texts: Sequence[str]) -> list[float]:
        handle, both = self.handle(name, "embedding"), (query, texts)
        return self.cached(handle, pool.embedding, lambda m: (m.similarity(*both), None), both)

    def vectors(self, name: str, texts: Sequence[str], *, are_queries: bool = False) -> Floats:
        """(text, dimension). Each list of texts is kept whole, and its time is not counted."""
        handle, start = self.handle(name, "embedding"), time.perf_counter()
        path = call_path(handle.key, texts, are_queries).with_suffix(".safetensors")
        remembered = memory.get(path) if self._is_private else None
        with suppress(DamagedFileError):
            arrays = safetensors.load(remembered) if remembered else tensors.read(path)
            return arrays["vectors"].astype(np.float32)
        found = pool.embedding(handle.ref).vectors(texts, are_queries=are_queries)
        arrays = {"vectors": found.astype(np.float16)}
        if self._is_private:
            memory.put(path, safetensors.save(arrays))
        else:
            with suppress(store.UnwritableError):
                tensors.write(path, arrays)
        self._count(None, time.perf_counter() - start)
        return arrays["vectors"].astype(np.float32)

    def relevance(self, name: str, query: str, texts: Sequence[str]) -> list[float]:
        handle, both = self.handle(name, "reranker"), (query, texts)
        return self.cached(handle, pool.reranker, lambda m: (m.relevance(*both), None), both)

    def spans(self, name: str, pairs: Sequence[tuple[str, str]]) -> list[Span]:
        """For (question, passage) pairs."""
        found = self.cached(
            self.handle(name, "reader"), pool.reader, lambda m: m.spans(pairs), pairs
        )
        return [Span(*span) for span in found]

    def p_false(self, folder: str, text: str) -> float:
        handle = self.handle(folder, "classifier")
        return float(self.cached(handle, pool.classifier, lambda m: m.classify(text), text))

    def cached(
        self,
        handle: Handle,
        load: Callable[[ModelRef], R],
        call: Callable[[R], tuple[T, int | None]],
        *request: object,
    ) -> T:
        """`call` gives a value and its tokens. `request` is all that it tells the model."""
        if record := self._replayed(path := call_path(handle.key, *request)):
            return cast(T, record["value"])
        model, start = self._loaded(load, handle), time.perf_counter()
        value, tokens = call(model)
        self._keep(path, value, tokens, start)
        return value

    def _language(self, name: str) -> tuple[Handle, Callable[[ModelRef], LanguageModel]]:
        if (handle := self.handle(name)).kind == "entailment":
            raise ItivizError(f"{name} is an entailment model. This step needs a language model.")
        return handle, {"served": pool.served, "seq2seq": pool.seq2seq}.get(
            handle.kind, pool.writer
        )

    def _loaded(self, load: Callable[[ModelRef], R], handle: Handle) -> R:
        start = time.perf_counter()
        model = load(handle.ref)
        self._count(None, start - time.perf_counter())
        return model

    def _replayed(self, path: Path) -> dict[str, Any] | None:
        record = memory.find(path) if self._is_private else records.find(path)
        if record and path not in self._counted:
            self._counted.add(path)
            self._count(record["tokens"], record["seconds"])
        return record

    def _keep(self, path: Path, value: object, tokens: int | None, start: float) -> None:
        seconds = time.perf_counter() - start
        remember = memory.remember if self._is_private else records.remember
        remember(path, {"value": value, "tokens": tokens, "seconds": seconds})
        self._counted.add(path)
        self._count(tokens, 0)

    def _count(self, tokens: int | None, seconds: float) -> None:
        with self._lock:
            self._calls += tokens is not None
            self._tokens += tokens or 0
            self._start -= seconds


@cache
def adapter_key(folder: Path) -> str:
    return fingerprint([keys.digest(path) for path in sorted(folder.glob("adapter_*"))])


def call_path(*parts: object) -> Path:
    key = fingerprint(*parts)
    return store.folder("calls", f"{layout.PUBLIC}-{key[:2]}", f"{key}.json")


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
