"""The models that this process keeps in memory."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, cast

from itiviz.core import settings
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

MEMORY_SHARE, CARD_SHARE = 0.4, 0.7
_CLASSES = {
    "seq2seq": ("itiviz.models.local", "Seq2SeqWriter"),
    "entailment": ("itiviz.models.entailment", "EntailmentModel"),
    "classifier": ("itiviz.models.classifier", "Classifier"),
    "embedding": ("itiviz.models.embedding", "EmbeddingModel"),
}


class Sized(Protocol):
    @property
    def size(self) -> int:
        """Bytes of memory."""


T = TypeVar("T", bound=Sized)


class Resident:
    """Drops the least recently used beyond a budget. Whoever still holds one may finish."""

    def __init__(self, budget: Callable[[], float]) -> None:
        self._budget = budget
        self._items: OrderedDict[Hashable, Sized] = OrderedDict()
        self._lock = threading.Lock()
        # One load at a time: transformers changes process-wide state while it builds a model.
        self.loading = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        item = self._used(key)
        if item is None:
            with self.loading:
                item = self._used(key) or self._added(key, load())
        return cast(T, item)

    def sizes(self) -> dict[Hashable, int]:
        with self._lock:
            return {key: item.size for key, item in self._items.items()}

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._items.pop(key, None)

    def _used(self, key: Hashable) -> Sized | None:
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
            return self._items.get(key)

    def _added(self, key: Hashable, item: Sized) -> Sized:
        room = self._budget() - item.size
        with self._lock:
            before = len(self._items)
            while self._items and sum(other.size for other in self._items.values()) > room:
                self._items.popitem(last=False)
            self._items[key] = item
        if len(self._items) <= before:
            gc.collect()  # Hooks tie a model into cycles, which counting references leaves.
        return item


def _budget() -> float:
    from itiviz.models.device import memory, pick_device

    device = pick_device()
    return (CARD_SHARE if device.type == "cuda" else MEMORY_SHARE) * memory(device)[1]


_models = Resident(_budget)
_connecting = threading.Lock()


def causal(ref: ModelRef) -> "CausalModel":
    def load() -> "CausalModel":
        from itiviz.models.loading import load_causal

        return load_causal(ref)

    return _models.get(ref, load)


def with_gradients(ref: ModelRef) -> "CausalModel":
    """The model in plain layers. Where that is a second copy, it lasts only while it is held."""
    from itiviz.models import linear
    from itiviz.models.loading import load_causal

    if not linear.is_packed((model := causal(ref)).module):
        return model
    with _models.loading:
        return load_causal(ref, plain=True)


class Loaded(NamedTuple):
    key: Hashable
    name: str
    size: int


def loaded() -> list[Loaded]:
    """The most recently used first."""
    return [
        Loaded(key, cast(ModelRef, getattr(key, "ref", key)).short_name, size)
        for key, size in reversed(_models.sizes().items())
    ]


def unload(key: Hashable) -> None:
    """Work that is using the model finishes first, and the next use loads it again."""
    from itiviz.models.device import release

    _models.drop(key)
    release()


def device() -> str:
    from itiviz.models.device import describe

    return describe()


def load(handle: Handle) -> Any:
    """The model behind a handle, as `Caller` expects it."""
    if handle.kind == "served":
        with _connecting:  # Threads must share one client, which limits their requests.
            return _served(handle.ref.name, settings.server_url(), settings.server_key())
    if handle.kind == "causal":
        from itiviz.models.local import CausalWriter

        return CausalWriter(causal(handle.ref))
    module, name = _CLASSES[handle.kind]
    return _models.get(handle, lambda: getattr(import_module(module), name)(handle.ref.name))


@lru_cache(maxsize=8)
def _served(name: str, url: str, key: str) -> object:
    from itiviz.models.served import ServedModel

    return ServedModel(name, url, key)
