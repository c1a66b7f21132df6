"""Remembering the key-value caches of the latest prompts.

Plain generation runs the model over the whole prompt before the first new token. Here the same
prompt often comes again, when a user changes a setting in the app, and many prompts start with the
same few-shot examples. So `PromptCache.prefill` does this instead:

1. Among the last four prompts, find the one with the longest start in common with the new prompt.
2. Copy its key-value cache, and cut the copy back to that common start.
3. Run the model on only the remaining tokens, and remember the result.
"""

import copy
from collections import deque
from collections.abc import Callable
from typing import Any

from transformers.cache_utils import DynamicLayer

from itiviz.models.causal.fast.packing import TokenIds, common_prefix

_MAX_PROMPTS = 4
_MAX_PROMPT_TOKENS = 512


class PromptCache:
    """The key-value caches of one model's latest prompts. Threads may share it.

    Args:
        window: The model's sliding attention window, in tokens. The cache of a longer prompt has
            forgotten its start and cannot be cut back, so it is not remembered.
        reuse_prefixes: Whether a prompt may go on from the start of a different one. If not, only
            an identical prompt is reused.
    """

    def __init__(self, window: int, *, reuse_prefixes: bool) -> None:
        # A sliding-window cache keeps only the last `window - 1` tokens.
        self._max_tokens = min(window - 1, _MAX_PROMPT_TOKENS)
        self._reuse_prefixes = reuse_prefixes
        self._recent: deque[tuple[TokenIds, Any]] = deque(maxlen=_MAX_PROMPTS)

    def prefill(self, prompt: TokenIds, run_model: Callable[[TokenIds, Any], Any]) -> Any:
        """Return a one-row key-value cache that the caller may change, or None for no tokens.

        `run_model(token_ids, cache)` returns the cache extended by those tokens. Given None for the
        cache, it starts a new one.
        """
        caches = dict(self._recent.copy())  # Another thread may append meanwhile.
        candidates = [earlier for earlier in caches if self._reuse_prefixes or earlier == prompt]
        closest = max(candidates, key=lambda earlier: common_prefix(earlier, prompt), default=())
        shared_length = common_prefix(closest, prompt)

        cache = None
        if shared_length:
            cache = _copy_cache(caches[closest])
            surplus = len(closest) - shared_length
            if surplus:
                cache.crop(-surplus)  # A negative number drops that many tokens from the end.
        if shared_length < len(prompt):
            cache = run_model(prompt[shared_length:], cache)
            if len(prompt) <= self._max_tokens:
                self._recent.append((prompt, _copy_cache(cache)))
        return cache

    def clear(self) -> None:
        self._recent.clear()


def _copy_cache(cache: Any) -> Any:
    """Copy a key-value cache, sharing its tensors where that is safe.

    A `DynamicLayer` replaces its tensors and never writes into them. Other kinds of layer may.
    """
    shared_tensors = {}
    for layer in getattr(cache, "layers", ()):
        if type(layer) is DynamicLayer:
            shared_tensors[id(layer.keys)] = layer.keys
            shared_tensors[id(layer.values)] = layer.values
    return copy.deepcopy(cache, memo=shared_tensors)  # What is in `memo` counts as already copied.
