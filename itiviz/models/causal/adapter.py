"""Generating with a LoRA adapter, saved in peft's format, on a model that the app's users share.

The adapter is applied for one forward pass at a time, under the model's lock. The model's saved
key-value caches of recent prompts are not used, as they were computed without the adapter.

Decoding is greedy. For one prompt it is sped up by prompt lookup, because the adapter that itiviz
ships mostly copies words from its prompt:

1. Find the last few tokens earlier in the text, and take what followed them there as a draft.
2. Feed the draft along with the last token. That costs little more than one token does.
3. Accept the model's predictions up to the first that differs from the draft, including that one.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from itiviz.models.causal.batched import PaddedBatch
from itiviz.models.causal.fast.fused_layers import fuse_lora
from itiviz.models.causal.fast.packing import TokenIds
from itiviz.models.causal.model import CausalModel
from itiviz.models.lora import LoraHooks, read_lora

_MAX_DRAFT_TOKENS = 6
_LOOKUP_LENGTHS = (3, 2, 1)  # How many of the last tokens to search for, in the order tried.


class Adapter:
    """The LoRA adapter in `folder`, ready to generate on `model`."""

    def __init__(self, folder: Path, model: CausalModel) -> None:
        self._model = model
        # The faster layers join projections, such as q, k and v, into one. `fuse_lora` joins the
        # adapter's matrices to match. For transformers' own layers it changes nothing.
        updates = fuse_lora(model.module, read_lora(folder))
        self._hooks = LoraHooks(model.module, updates, model.device)

    def generate(self, prompt: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
        """After each forward pass, yield all the new tokens so far, with any stop token."""
        stop_tokens = self._model.stop_tokens
        ids = list(prompt)
        cache = None
        num_cached = 0
        while len(ids) < len(prompt) + max_tokens:
            draft = _draft_by_lookup(ids)
            input_ids = torch.tensor([ids[num_cached:] + draft])
            predictions, cache = self._predict(input_ids, cache, len(draft) + 1)
            # There is one more prediction than the draft has tokens: that which follows them all.
            for token, drafted in zip(predictions[0].tolist(), [*draft, None], strict=True):
                ids.append(token)
                if token != drafted or token in stop_tokens:
                    break
            new_ids = ids[len(prompt) :]
            yield new_ids[:max_tokens]
            if ids[-1] in stop_tokens:
                return

            # The newest token has not been fed yet. Rejected draft tokens must leave the cache.
            num_cached = len(ids) - 1
            num_rejected = cache.get_seq_length() - num_cached
            if num_rejected:
                cache.crop(-num_rejected)  # A negative number drops that many from the end.

    def generate_all(self, prompts: Sequence[TokenIds], max_tokens: int) -> list[list[int]]:
        """Return what `generate` would end with for each prompt. They run as one batch."""
        batch = PaddedBatch(prompts)
        new_ids: list[list[int]] = [[] for _ in prompts]
        cache = None
        for _ in range(max_tokens):
            predictions, cache = self._predict(batch.input_ids, cache, 1, **batch.padding)
            tokens = predictions[:, 0].tolist()
            for index, token in zip(batch.prompt_of_row, tokens, strict=True):
                new_ids[index].append(token)
            has_ended = [token in self._model.stop_tokens for token in tokens]
            if all(has_ended):
                break
            batch.advance(predictions[:, 0], has_ended, cache)
        return new_ids

    def _predict(
        self, input_ids: Tensor, cache: Any, count: int, **padding: Tensor
    ) -> tuple[Tensor, Any]:
        """Return the likeliest token after each row's last `count`, and the key-value cache."""
        model = self._model
        with model.exclusive(), torch.inference_mode(), self._hooks.applied():
            inputs = model.prepare_inputs({"input_ids": input_ids, **padding})
            output = model.module(**inputs, **model.cache_kwargs(cache), logits_to_keep=count)
        return output.logits.argmax(dim=-1).cpu(), model.output_cache(output)


def _draft_by_lookup(ids: list[int]) -> list[int]:
    """Return the tokens that followed the first earlier occurrence of the last few, if any."""
    for length in _LOOKUP_LENGTHS:
        for end in range(length, len(ids)):
            if ids[end - length : end] == ids[-length:]:
                return ids[end : end + _MAX_DRAFT_TOKENS]
    return []
