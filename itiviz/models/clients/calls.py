"""Calling models by name, through the cache, and counting what the calls cost.

The code that fact-checks a question's assumptions, and the code that grades answers, reach every
model through a `Caller`. A call's result is saved on disk, under a key made of the model's revision
and all of its input. So a repeated call does not even load the model.

A `Handle` says which weights or server a name stands for. `pool` loads models and keeps them in
memory. An `Entry` is one file of the cache, and `kinds` names the cache's sections.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from itiviz.cache import kinds
from itiviz.cache.digests import file_digest
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.arrays import Arrays, Floats
from itiviz.core.errors import ItivizError
from itiviz.models.clients.messages import (
    LanguageModel,
    Premise,
    Prompt,
    Reply,
    Stance,
    Verification,
)
from itiviz.models.handles import Handle, ModelKind, identify, is_served
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool

Model = TypeVar("Model")
Item = TypeVar("Item")
Value = TypeVar("Value")
Handles = dict[tuple[str, ModelKind | None], Handle]
"""For each model name that has been used, which weights it stood for."""


@dataclass(frozen=True)
class Usage:
    """The cost of the model calls that were made for one question.

    A cached call counts with the tokens and time that it took when it was first made. Ranking
    passages, by `similarity` or `relevance`, adds to `seconds` but not to `calls` or `tokens`.
    """

    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Caller:
    """One question's access to models. Each method takes the name of the model to call.

    Args:
        handles: The names that have been looked up so far. Callers that share this dict agree on
            which weights a name stands for, even if the model's folder changes meanwhile.
        is_private: Hold new results in memory, and never write them to disk. This is always so in
            demo mode, in which the app is open to the public.
    """

    def __init__(self, handles: Handles | None = None, *, is_private: bool = False) -> None:
        self._is_private = is_private or settings.demo()
        self._handles = {} if handles is None else handles
        self._lock = threading.Lock()
        self._counted_paths: set[Path] = set()  # The cache files of the calls counted so far.
        self._calls = 0
        self._tokens = 0
        # A correction to the clock. Cached calls add the time that they once took, and the time
        # spent loading models is taken off.
        self._extra_seconds = 0.0
        self._created_at = time.perf_counter()

    @property
    def usage(self) -> Usage:
        """The cost so far. Its seconds count from this caller's creation, without loading time."""
        elapsed = time.perf_counter() - self._created_at
        return Usage(self._calls, self._tokens, elapsed + self._extra_seconds)

    def handle(self, name: str, kind: ModelKind | None = None) -> Handle:
        """Find which weights or which server a name stands for, without loading anything."""
        if (name, kind) not in self._handles:
            self._handles[name, kind] = identify(name, kind)
        return self._handles[name, kind]

    # Language models.

    def write(self, name: str, prompt: Prompt) -> Iterator[Reply]:
        """Yield a language model's reply each time that it grows."""
        handle, load = self._language_model(name)
        # The word "write" goes in the cache key, to tell this from `p_yes` on the same prompt.
        return self._stream(handle, load, lambda model: model.write(prompt), "write", prompt)

    def written(self, name: str, prompt: Prompt) -> Reply:
        """Return a language model's finished reply."""
        return list(self.write(name, prompt))[-1]

    def adapted(self, name: str, adapter: Path, text: str, max_tokens: int) -> Iterator[Reply]:
        """Yield what a causal model writes after `text`, with the LoRA adapter in that folder."""
        return self._stream(
            self.handle(name),
            pool.writer,
            lambda model: model.write_with_adapter(adapter, text, max_tokens),
            adapter_key(adapter),
            text,
            max_tokens,
        )

    def cache_adapted(
        self, name: str, adapter: Path, texts: Sequence[str], max_tokens: int
    ) -> None:
        """Have the model write after all the texts as one batch, for `adapted` to find cached."""
        handle = self.handle(name)
        entries = {
            text: self._entry(handle, (adapter_key(adapter), text, max_tokens)) for text in texts
        }
        missing = [text for text, entry in entries.items() if entry.load() is None]
        if len(missing) < 2:
            return
        writer = pool.writer(handle.ref)
        start = time.perf_counter()
        replies = writer.write_all_with_adapter(adapter, missing, max_tokens)
        seconds = (time.perf_counter() - start) / len(missing)
        for text, reply in zip(missing, replies, strict=True):
            record = {"value": asdict(reply), "tokens": reply.tokens, "seconds": seconds}
            entries[text].save_if_possible(record)

    def p_yes(self, name: str, prompt: Prompt) -> float | None:
        """Return the probability that a language model answers Yes, or None if it says neither."""

        def decide(model: LanguageModel) -> tuple[float | None, int]:
            reply = model.decide(prompt)
            return reply.p_yes, reply.tokens

        handle, load = self._language_model(name)
        return self.call(handle, load, decide, "decide", prompt)

    # Smaller models that read and score.

    def stances(self, name: str, pairs: list[tuple[str, str]]) -> list[Stance]:
        """Ask an entailment model about each (premise, statement) pair. They are read together."""
        handle = self.handle(name)
        stances = self.call(handle, pool.entailment, lambda model: model.stances(pairs), pairs)
        return [Stance(*stance) for stance in stances]

    def verification(self, name: str, adapter: Path, premise: Premise, text: str) -> Verification:
        """Ask an entailment model with the verifier's adapter, which is in that folder."""
        stance, false_words, decides, answers = self.call(
            self.handle(name),
            pool.entailment,
            lambda model: model.verify(adapter, premise, text),
            adapter_key(adapter),
            premise,
            text,
        )
        # A cached result has lists in place of the tuples.
        start, end = false_words
        return Verification(Stance(*stance), (start, end), tuple(decides), tuple(answers))

    def similarity(
        self, name: str, query: str, texts: Sequence[str], known: Mapping[str, Floats] | None = None
    ) -> list[float]:
        """Return the cosine between the query's embedding and each text's.

        A text whose embedding is `known`, from `vectors`, is not embedded again.
        """
        return self.call(
            self.handle(name, "embedding"),
            pool.embedding,
            lambda model: (model.similarity(query, texts, known), None),
            (query, texts),
        )

    def vectors(self, name: str, texts: Sequence[str], *, are_queries: bool = False) -> Floats:
        """Return the texts' embeddings as (text, dimension).

        The whole list is one entry of the cache, in float16. Its time is left out of `usage`.
        """
        handle = self.handle(name, "embedding")

        def embed() -> Arrays:
            start = time.perf_counter()
            vectors = pool.embedding(handle.ref).vectors(texts, are_queries=are_queries)
            self._add_usage(seconds=-(time.perf_counter() - start))
            return {"vectors": vectors.astype(np.float16)}

        entry = Entry.for_inputs(
            kinds.EMBEDDINGS, handle.key, texts, are_queries, is_private=self._is_private
        )
        return np.asarray(entry.load_or_compute(embed)["vectors"], dtype=np.float32)

    def relevance(self, name: str, query: str, texts: Sequence[str]) -> list[float]:
        """Return a reranker's score of each text for the query."""
        return self.call(
            self.handle(name, "reranker"),
            pool.reranker,
            lambda model: (model.relevance(query, texts), None),
            (query, texts),
        )

    def p_false(self, folder: str, text: str) -> float:
        """Return a fine-tuned classifier's probability that a question has a false assumption."""
        handle = self.handle(folder, "classifier")
        return float(self.call(handle, pool.classifier, lambda model: model.classify(text), text))

    # Making a call through the cache: `call` for one result, and `_stream` for a growing reply.

    def call(
        self,
        handle: Handle,
        load: Callable[[ModelRef], Model],
        run: Callable[[Model], tuple[Value, int | None]],
        *request: object,
    ) -> Value:
        """Make one call through the cache, and count its cost.

        Args:
            handle: The model.
            load: The function that loads the model. It is not called if the result is cached.
            run: The function that calls the model. It returns a value that JSON can hold, and the
                number of tokens used. If that number is None, `usage` gets only the time.
            request: Everything that `run` gives the model. The cache key is made from it.
        """
        entry = self._entry(handle, request)

        def compute() -> dict[str, Any]:
            model = self._load_off_the_clock(load, handle)
            start = time.perf_counter()
            value, tokens = run(model)
            return self._count_new_call(entry, value, tokens, start)

        record = entry.load_or_compute(compute)
        self._count_cached_call(entry, record)  # It does nothing if `compute` has just run.
        return cast(Value, record["value"])

    def _stream(
        self,
        handle: Handle,
        load: Callable[[ModelRef], Model],
        run: Callable[[Model], Iterator[Reply]],
        *request: object,
    ) -> Iterator[Reply]:
        """Do as `call` does for a reply that grows. Only the finished reply is cached."""
        entry = self._entry(handle, request)
        record = entry.load()
        if record is not None:
            self._count_cached_call(entry, record)
            yield Reply(**record["value"])
            return
        model = self._load_off_the_clock(load, handle)
        start = time.perf_counter()
        for reply in run(model):
            yield reply
        # `reply` is now the last one, which is the finished reply.
        entry.save_if_possible(self._count_new_call(entry, asdict(reply), reply.tokens, start))

    def _entry(self, handle: Handle, request: Sequence[object]) -> Entry:
        return Entry.for_inputs(kinds.CALLS, handle.key, *request, is_private=self._is_private)

    def _language_model(self, name: str) -> tuple[Handle, Callable[[ModelRef], LanguageModel]]:
        """Return a language model's handle, and the function that loads it."""
        handle = self.handle(name)
        if handle.kind == "entailment":
            raise ItivizError(f"{name} is an entailment model. This step needs a language model.")
        if handle.kind == "served":
            return handle, pool.served
        if handle.kind == "seq2seq":
            return handle, pool.seq2seq
        return handle, pool.writer

    # Counting the cost.

    def _load_off_the_clock(self, load: Callable[[ModelRef], Model], handle: Handle) -> Model:
        """Load a model, and leave the time that this takes out of `usage`."""
        start = time.perf_counter()
        model = load(handle.ref)
        self._add_usage(seconds=-(time.perf_counter() - start))
        return model

    def _count_new_call(
        self, entry: Entry, value: object, tokens: int | None, start: float
    ) -> dict[str, Any]:
        """Count a call that began at `start` and has just ended. Return what to cache."""
        seconds = time.perf_counter() - start
        self._counted_paths.add(entry.path)
        self._add_usage(tokens=tokens)  # No seconds are added, as the clock has counted them.
        return {"value": value, "tokens": tokens, "seconds": seconds}

    def _count_cached_call(self, entry: Entry, record: dict[str, Any]) -> None:
        """Count what a call first cost, unless this caller has counted it already."""
        if entry.path not in self._counted_paths:
            self._counted_paths.add(entry.path)
            self._add_usage(tokens=record["tokens"], seconds=record["seconds"])

    def _add_usage(self, tokens: int | None = None, seconds: float = 0.0) -> None:
        with self._lock:
            if tokens is not None:
                self._calls += 1
                self._tokens += tokens
            self._extra_seconds += seconds


@cache
def adapter_key(folder: Path) -> str:
    """Hash the files of the LoRA adapter in a folder."""
    return fingerprint([file_digest(path) for path in sorted(folder.glob("adapter_*"))])


def map_calls(
    work: Callable[[Item], Value], items: Sequence[Item], *model_names: str | None
) -> Iterator[Value]:
    """Yield `work(item)` for each item, in order.

    If one of the models that `work` calls is on a server, the items run in threads. With local
    models alone they do not, as the calls would only queue.
    """
    if not any(is_served(name) for name in model_names):
        yield from map(work, items)
        return
    executor = ThreadPoolExecutor(settings.concurrency())
    try:
        yield from executor.map(work, items)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
