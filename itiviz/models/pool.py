"""The models that this process keeps in memory. Every model is loaded through here."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from itiviz.core import settings
from itiviz.models import clients
from itiviz.models.clients.messages import LanguageModel
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel
M = TypeVar("M")


class Loaded(NamedTuple):
    """`note` says that a fast path is off, and why."""

    handle: Handle
    size: int
    note: str


class Pool:
    """Drops the least recently used beyond a budget. Whoever still holds one may finish."""

    def __init__(self) -> None:
        self._models: OrderedDict[Handle, Any] = OrderedDict()
        self._served: dict[tuple[str, ...], LanguageModel] = {}
        self._lock = threading.Lock()
        # One load at a time: transformers changes process-wide state while it builds a model.
        self._loading = threading.RLock()

    def causal(self, ref: ModelRef) -> "CausalModel":
        from itiviz.models.loading import load_causal

        return self._get(Handle("causal", ref), load_causal)

    def entailment(self, ref: ModelRef) -> "clients.EntailmentModel":
        return self._get(Handle("entailment", ref), clients.EntailmentModel)

    def embedding(self, ref: ModelRef) -> "clients.EmbeddingModel":
        return self._get(Handle("embedding", ref), clients.EmbeddingModel)

    def reranker(self, ref: ModelRef) -> "clients.Reranker":
        return self._get(Handle("reranker", ref), clients.Reranker)

    def reader(self, ref: ModelRef) -> "clients.Reader":
        return self._get(Handle("reader", ref), clients.Reader)

    def classifier(self, ref: ModelRef) -> "clients.Classifier":
        return self._get(Handle("classifier", ref), clients.Classifier)

    def seq2seq(self, ref: ModelRef) -> LanguageModel:
        return self._get(Handle("seq2seq", ref), clients.Seq2SeqWriter)

    def writer(self, ref: ModelRef) -> "clients.CausalWriter":
        return clients.CausalWriter(self.causal(ref))

    def served(self, ref: ModelRef) -> LanguageModel:
        """Threads share one client, which limits their requests."""
        with self._lock:
            if (
                key := (ref.name, settings.server_url(), settings.server_key())
            ) not in self._served:
                self._served[key] = clients.ServedModel(*key)
            return self._served[key]

    def with_gradients(self, ref: ModelRef) -> "CausalModel":
        """The model in plain layers. Where that is a second copy, it lasts only while held."""
        from itiviz.models.causal.fast.half_weights import is_packed
        from itiviz.models.loading import load_causal

        if not is_packed((model := self.causal(ref)).module):
            return model
        with self.loading(Handle("causal", ref)):
            return load_causal(ref, plain=True)

    @contextmanager
    def loading(self, handle: Handle) -> Iterator[None]:
        """Makes space first. Training and baking load their own copies within this."""
        from itiviz.models.loading import loaded_bytes

        with self._loading:
            self._drop_compiled()
            needed = loaded_bytes(handle.ref, handle.precision) if self._models else 0
            for oldest in reversed(self.loaded()):
                if self._has_room(needed):
                    break
                self.unload(oldest.handle)
            yield

    def _has_room(self, needed: int) -> bool:
        """Other programs may hold part of a card. In main memory, the system can make room."""
        from itiviz.models import device

        place = device.pick_device()
        free, _ = device.memory(place)
        if device.is_cuda(place) and needed > free:
            return False
        held = sum(model.size for model in self.loaded())
        return held + needed <= device.model_budget(place)

    def _drop_compiled(self) -> None:
        from itiviz.models.device import release

        with self._lock:
            causal = [model for handle, model in self._models.items() if handle.kind == "causal"]
        for model in causal:
            if model.compiled.size:
                model.compiled.drop()
                release()

    def loaded(self) -> list[Loaded]:
        """The most recently used first."""
        with self._lock:
            models = reversed(self._models.items())
            return [
                Loaded(handle, m.size, getattr(m, "padding_notice", "")) for handle, m in models
            ]

    def unload(self, handle: Handle) -> None:
        """Work that is using the model finishes first, and the next use loads it again."""
        from itiviz.models.device import release

        with self._lock:
            self._models.pop(handle, None)
        release()

    def _get(self, handle: Handle, load: Callable[[ModelRef], M]) -> M:
        with self._lock, suppress(KeyError):
            self._models.move_to_end(handle)
            return cast(M, self._models[handle])
        with self._loading:
            if (model := self._models.get(handle)) is None:
                with self.loading(handle):
                    model = load(handle.ref)
            with self._lock:
                self._models[handle] = model
        return cast(M, model)


pool = Pool()
