"""The models that this process keeps in memory. Every model is loaded through `pool`.

`Pool` has a method for each kind of model, such as `causal(ref)` for a decoder-only language model.
Each returns the one shared copy of the model, and loads it on first use. A `ModelRef` is a model's
name and revision, and a `Handle` adds the kind of model that it is loaded as.

Before a load, the least recently used models are dropped until the new one fits the memory budget.
A caller that still holds a dropped model can finish its work with it.

torch is imported only inside functions, so that importing this module is quick.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.models import clients
from itiviz.models.clients.messages import LanguageModel
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef, is_adapter
from itiviz.models.mixed_precision import MIXED

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

Model = TypeVar("Model")


class LoadedModel(NamedTuple):
    """A description of one model in the pool, for showing to users."""

    handle: Handle
    size: int  # In bytes.
    note: str  # That it is a second copy, or why it has to run in padded batches. Often empty.


class Pool:
    """A least-recently-used cache of models, which threads may share."""

    def __init__(self) -> None:
        self._models: OrderedDict[Handle, Any] = OrderedDict()  # The most recently used is last.
        # The clients of models on a chat server, by (model name, URL, API key).
        self._served: dict[tuple[str, str, str], LanguageModel] = {}
        self._lock = threading.Lock()  # It guards the two dictionaries.
        # One load at a time: transformers changes process-wide state while it builds a model.
        self._load_lock = threading.RLock()

    def causal(self, ref: ModelRef) -> "CausalModel":
        from itiviz.models.loading import load_causal

        return self._get_or_load(Handle("causal", ref), load_causal)

    def in_precision(self, ref: ModelRef, precision: str) -> "CausalModel":
        """Return the causal model, or for mixed precision a second copy that only reads texts."""
        from itiviz.models.loading import load_causal

        if precision != MIXED:
            return self.causal(ref)
        return self._get_or_load(Handle("mixed", ref), partial(load_causal, mixed=True))

    def entailment(self, ref: ModelRef) -> "clients.EntailmentModel":
        """Return a model that says whether a text supports or contradicts a statement."""
        return self._get_or_load(Handle("entailment", ref), clients.EntailmentModel)

    def embedding(self, ref: ModelRef) -> "clients.EmbeddingModel":
        return self._get_or_load(Handle("embedding", ref), clients.EmbeddingModel)

    def reranker(self, ref: ModelRef) -> "clients.Reranker":
        return self._get_or_load(Handle("reranker", ref), clients.Reranker)

    def classifier(self, ref: ModelRef) -> "clients.Classifier":
        """Return a model that says whether a question assumes something false."""
        return self._get_or_load(Handle("classifier", ref), clients.Classifier)

    def seq2seq(self, ref: ModelRef) -> LanguageModel:
        return self._get_or_load(Handle("seq2seq", ref), clients.Seq2SeqWriter)

    def writer(self, ref: ModelRef) -> "clients.CausalWriter":
        """Return the shared causal model, wrapped to take a prompt and write a reply."""
        return clients.CausalWriter(self.causal(ref))

    def served(self, ref: ModelRef) -> LanguageModel:
        """Return the client of a model on a server. Threads share it, so it can limit requests."""
        url = settings.server_url()
        api_key = settings.server_key()
        key = (ref.name, url, api_key)
        with self._lock:
            if key not in self._served:
                self._served[key] = clients.ServedModel(ref.name, url, api_key)
            return self._served[key]

    def with_gradients(self, ref: ModelRef) -> "CausalModel":
        """Return the causal model in transformers' own layers, which can be differentiated.

        On some CPUs the shared copy has been "packed": its linear layers were replaced by faster
        16-bit ones, which carry no gradients. Then this loads a second copy. That stays out of the
        pool, so it is freed when the caller lets go of it.
        """
        from itiviz.models.causal.fast.half_weights import is_packed
        from itiviz.models.loading import load_causal

        shared = self.causal(ref)
        if not is_packed(shared.module):
            return shared
        with self.loading(Handle("causal", ref)):
            return load_causal(ref, plain=True)

    @contextmanager
    def loading(self, handle: Handle) -> Iterator[None]:
        """Make room for a model, and keep other loads waiting while the block loads it.

        Code that needs a private copy of a model, as training does, loads it within this too.
        """
        from itiviz.models.device import trim_heap
        from itiviz.models.loading import loaded_bytes

        if handle.kind != "causal" and is_adapter(handle.ref):
            raise ItivizError(
                f"{handle.ref.name} is a PEFT adapter, which only a causal language model can be. "
                "Merge it with peft's merge_and_unload(), and name the saved result."
            )
        with self._load_lock:
            self._drop_compiled_copies()
            for other in self.loaded():  # A second copy never adds to another model's peak.
                if other.handle.kind == "mixed" and other.handle.ref != handle.ref:
                    self.unload(other.handle)
            # An empty pool has nothing to drop, so the size need not be estimated.
            needed_bytes = loaded_bytes(handle.ref, handle.precision) if self._models else 0
            for least_recent in reversed(self.loaded()):
                if self._has_room(needed_bytes):
                    break
                self.unload(least_recent.handle)
            yield
            trim_heap()  # Converting the weights has left their first copies behind.

    def loaded(self) -> list[LoadedModel]:
        """List the models in memory, with the most recently used first."""
        with self._lock:
            return [
                LoadedModel(handle, model.size, _note(handle, model))
                for handle, model in reversed(self._models.items())
            ]

    def unload(self, handle: Handle) -> None:
        """Drop a model. Work that is using it finishes first, and the next use loads it again."""
        from itiviz.models.device import release

        with self._lock:
            self._models.pop(handle, None)
        release()  # Collect the garbage, and hand the freed memory back to the system.

    def _get_or_load(self, handle: Handle, load: Callable[[ModelRef], Model]) -> Model:
        with self._lock:
            if handle in self._models:
                self._models.move_to_end(handle)
                return cast(Model, self._models[handle])
        with self._load_lock:
            model = self._models.get(handle)  # Another thread may have loaded it meanwhile.
            if model is None:
                with self.loading(handle):
                    model = load(handle.ref)
            with self._lock:
                self._models[handle] = model
        return cast(Model, model)

    def _has_room(self, needed_bytes: int) -> bool:
        from itiviz.models.device import is_cuda, memory, model_budget, pick_device

        device = pick_device()
        free_bytes, _ = memory(device)
        # Other programs may hold part of a GPU, so its free memory matters as well as the budget.
        # Main memory is not checked in this way, as the operating system can make room there.
        if is_cuda(device) and needed_bytes > free_bytes:
            return False
        used_bytes = sum(model.size for model in self.loaded())
        return used_bytes + needed_bytes <= model_budget(device)

    def _drop_compiled_copies(self) -> None:
        """Free the second copy of its weights that a causal model may keep to generate faster."""
        from itiviz.models.device import release

        with self._lock:
            causal = [model for handle, model in self._models.items() if handle.kind == "causal"]
        for model in causal:
            if model.compiled.size:
                model.compiled.drop()
                release()


def _note(handle: Handle, model: Any) -> str:
    if handle.kind == "mixed":
        return "A second copy, which builds and scores studies faster."
    return getattr(model, "padding_notice", "")


pool = Pool()
