"""Reusing the part of a forward pass that steering does not change.

To steer a model is to add a vector, the "shift", to some attention heads' outputs on an answer's
tokens. To compare shifts, itiviz runs the same batches of prompts and answers under many of them.
The plain way is a whole forward pass for each shift. But two parts of that pass come out the same
every time, so they are computed once and replayed:

1. The prompts are not steered, so their keys and values never change. A later pass starts from
   them as its key-value cache, and feeds only the answers.
2. The layers below the lowest steered head give the same output. A later pass skips those layers,
   and goes on from their saved output.

A `Replay` holds both for one batch, and a `ReplayCache` holds the replays of many batches.
"""

import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import DynamicCache

FillCache = Callable[[DynamicCache], object]
"""Runs the model on a batch's prompts, with the given empty key-value cache."""


@dataclass
class Replay:
    """What can be reused from earlier forward passes over one batch.

    Attributes:
        prompt_keys_values: For each layer, the prompts' keys and values, which are both
            (1, key head, position, head_dim).
        saved_depth: How many of the lowest layers `saved_output` has been through.
        saved_output: The output of the last of those layers, on the answers' tokens.
    """

    prompt_keys_values: list[tuple[Tensor, Tensor]]
    saved_depth: int = 0
    saved_output: Any = None

    @classmethod
    def from_prompts(cls, fill_cache: FillCache) -> "Replay":
        """Run the model on the prompts, and keep their keys and values."""
        cache = DynamicCache()
        fill_cache(cache)
        cache_layers: list[Any] = cache.layers
        return cls([(layer.keys, layer.values) for layer in cache_layers])

    @property
    def nbytes(self) -> int:
        prompt_bytes = sum(keys.nbytes + values.nbytes for keys, values in self.prompt_keys_values)
        return prompt_bytes + getattr(self.saved_output, "nbytes", 0)

    def new_cache(self) -> DynamicCache:
        """Return a key-value cache of the prompts. Each pass needs its own, as it extends it."""
        cache = DynamicCache()
        for layer_idx, (keys, values) in enumerate(self.prompt_keys_values):
            cache.update(keys, values, layer_idx)
        return cache

    @contextmanager
    def skip_layers(self, unsteered_layers: Sequence[nn.Module]) -> Iterator[None]:
        """Within the block, skip the layers whose output is saved, and save the new output.

        `unsteered_layers` are the decoder layers below the lowest steered head, from the first on.
        They are changed for the length of the block, so the caller must hold the model's lock.
        """

        def save_output(_layer: nn.Module, _inputs: object, output: Any) -> None:
            self.saved_depth = len(unsteered_layers)
            self.saved_output = output

        with ExitStack() as stack:
            # The saved output is valid only if none of the layers that it went through is now
            # steered. Each skipped layer returns it, though only the last one's result matters.
            if self.saved_depth <= len(unsteered_layers):
                for layer in unsteered_layers[: self.saved_depth]:
                    stack.enter_context(_constant_output(layer, self.saved_output))
            if unsteered_layers:
                stack.enter_context(unsteered_layers[-1].register_forward_hook(save_output))
            yield


@contextmanager
def _constant_output(layer: nn.Module, output: Any) -> Iterator[None]:
    """Within the block, the layer does no work and returns `output`."""
    # `forward` is normally the class's, but accelerate sets one on the instance to offload weights.
    instance_forward = vars(layer).get("forward")
    layer.forward = lambda *args, **kwargs: output
    try:
        yield
    finally:
        if instance_forward is None:
            del layer.forward
        else:
            layer.forward = instance_forward


class ReplayCache:
    """The replays of many batches, in about `budget` bytes. Use it under the model's lock."""

    def __init__(self, budget: float) -> None:
        self._budget = budget
        self._replays: dict[Hashable, Replay] = {}

    def get_or_compute(self, batch_key: Hashable, fill_cache: FillCache) -> Replay:
        if batch_key not in self._replays:
            self._evict()
            self._replays[batch_key] = Replay.from_prompts(fill_cache)
        return self._replays[batch_key]

    def clear(self) -> None:
        self._replays.clear()

    def _evict(self) -> None:
        """Drop replays at random until the rest fit the budget.

        Callers go through their batches in the same order for each shift. So dropping the least
        recently used replay would always drop the very one that is needed next.
        """
        while sum(replay.nbytes for replay in self._replays.values()) > self._budget:
            del self._replays[random.choice(list(self._replays))]
