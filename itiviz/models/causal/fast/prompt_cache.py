"""The latest prompts' key-value caches, so that a slider or a few-shot prefix rereads none."""

import copy
from collections import deque
from collections.abc import Callable
from typing import Any

from transformers.cache_utils import DynamicLayer

from itiviz.models.causal.fast.packing import TokenIds, common_prefix

_PROMPTS, _TOKENS = 4, 512


class PromptCache:
    """A sliding `window`'s cache forgets its start and cannot be cut back, so no longer prompt is
    kept. Only `in_parts` does a prompt go on from a start that it shares with another.
    """

    def __init__(self, window: int, *, in_parts: bool) -> None:
        self._longest, self._in_parts = min(window - 1, _TOKENS), in_parts
        self._kept: deque[tuple[TokenIds, Any]] = deque(maxlen=_PROMPTS)

    def filled(self, prompt: TokenIds, read: Callable[[TokenIds, Any], Any]) -> Any:
        """The caller's own copy, for one row, or None for an empty prompt.

        `read(tokens, cache)` extends a cache, or starts one from None.
        """
        kept = dict(self._kept.copy())
        usable = kept if self._in_parts else kept.keys() & {prompt}
        nearest = max(usable, key=lambda known: common_prefix(known, prompt), default=())
        shared, cache = common_prefix(nearest, prompt), None
        if shared:
            cache = _copied(kept[nearest])
            if shared < len(nearest):
                cache.crop(shared - len(nearest))
        if shared < len(prompt):
            cache = read(prompt[shared:], cache)
            if len(prompt) <= self._longest:
                self._kept.append((prompt, _copied(cache)))
        return cache

    def clear(self) -> None:
        self._kept.clear()


def _copied(cache: Any) -> Any:
    """A plain layer replaces its tensors and never writes into them, so copies can share those."""
    plain = [layer for layer in getattr(cache, "layers", ()) if type(layer) is DynamicLayer]
    return copy.deepcopy(cache, {id(x): x for layer in plain for x in (layer.keys, layer.values)})
