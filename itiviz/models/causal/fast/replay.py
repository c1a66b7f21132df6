"""What no shift changes in a packed batch, kept so that the next shift need not compute it.

That is the prompts' keys and values, and the layers below the lowest steered head.
"""

import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers import DynamicCache


@dataclass
class PlainWork:
    """`prompts` holds each layer's keys and values. `below` is the output of `depth` layers."""

    prompts: list[tuple[Tensor, Tensor]]
    depth: int = 0
    below: Any = None

    @classmethod
    def of(cls, read_prompts: Callable[[DynamicCache], object]) -> "PlainWork":
        read_prompts(cache := DynamicCache())
        layers: list[Any] = cache.layers
        return cls([(layer.keys, layer.values) for layer in layers])

    @property
    def size(self) -> int:
        return sum(x.nbytes for pair in self.prompts for x in pair) + getattr(
            self.below, "nbytes", 0
        )

    def cache(self) -> DynamicCache:
        """A new one for each pass, which extends it."""
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(self.prompts):
            cache.update(keys, values, layer)
        return cache

    @contextmanager
    def skipping(self, unsteered: Sequence[nn.Module]) -> Iterator[None]:
        """Of these lowest layers, those whose output is known do no work. Hold the model's lock."""

        def keep(_: nn.Module, __: object, output: Any) -> None:
            self.depth, self.below = len(unsteered), output

        known = self.below
        with ExitStack() as stack:
            for layer in unsteered[: self.depth] if self.depth <= len(unsteered) else ():
                if "forward" in vars(layer):  # As accelerate sets it.
                    stack.callback(setattr, layer, "forward", layer.forward)
                else:
                    stack.callback(delattr, layer, "forward")
                layer.forward = lambda *_, **__: known
            if unsteered:
                stack.enter_context(unsteered[-1].register_forward_hook(keep))
            yield


class Replays:
    """Holds about `budget` bytes. Use it under the model's lock."""

    def __init__(self, budget: float) -> None:
        self._budget = budget
        self._kept: dict[Hashable, PlainWork] = {}

    def of(self, batch: Hashable, read_prompts: Callable[[DynamicCache], object]) -> PlainWork:
        if batch not in self._kept:
            # A sweep goes round its batches, so the least recently used is the next one needed.
            while sum(work.size for work in self._kept.values()) > self._budget:
                del self._kept[random.choice(list(self._kept))]
            self._kept[batch] = PlainWork.of(read_prompts)
        return self._kept[batch]

    def clear(self) -> None:
        self._kept.clear()
