"""Generating with a LoRA adapter, saved in peft's format, on a model that the app's users share.

peft itself is not used here. It changes the model's layers for every caller, and cannot wrap the
faster layers that itiviz swaps in on a CPU, so it would need a second, slower copy of the model.
Here the adapter is a forward hook on each projection, which exists for one forward pass, under the
model's lock. The weights never change. The model's saved key-value caches of recent prompts are not
used, as they were computed without the adapter. docs/speed.md has the timings.

Decoding is greedy, and is sped up by prompt lookup, because the adapter that itiviz ships mostly
copies words from its prompt:

1. Find the last few tokens earlier in the text, and take what followed them there as a draft.
2. Feed the draft along with the last token. That costs little more than one token does.
3. Accept the model's predictions up to the first that differs from the draft, including that one.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from itiviz.models.causal.fast.fused_layers import LoraWeights, fuse_lora
from itiviz.models.causal.model import CausalModel

_MAX_DRAFT_TOKENS = 6
_LOOKUP_LENGTHS = (3, 2, 1)  # How many of the last tokens to search for, in the order tried.


class Adapter:
    """The LoRA adapter in `folder`, ready to generate on `model`."""

    def __init__(self, folder: Path, model: CausalModel) -> None:
        self._model = model
        self._hooks = {}
        # The faster layers join projections, such as q, k and v, into one. `fuse_lora` joins the
        # adapter's matrices to match. For transformers' own layers it changes nothing.
        for name, weights in fuse_lora(model.module, _read_lora(folder)).items():
            projection = model.module.get_submodule(name)
            a = weights.a.to(model.device)
            b = weights.b.to(model.device)
            self._hooks[projection] = _lora_hook(a, b)

    def generate(self, prompt: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
        """After each forward pass, yield all the new tokens so far, with any stop token."""
        stop_tokens = self._model.stop_tokens
        ids = list(prompt)
        cache = None
        num_cached = 0
        while len(ids) < len(prompt) + max_tokens:
            draft = _draft_by_lookup(ids)
            predictions, cache = self._predict(ids[num_cached:] + draft, cache, len(draft) + 1)
            # There is one more prediction than the draft has tokens: that which follows them all.
            for token, drafted in zip(predictions, [*draft, None], strict=True):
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

    def _predict(self, ids: list[int], cache: Any, count: int) -> tuple[list[int], Any]:
        """Return the likeliest token after each of the last `count`, and the key-value cache."""
        model = self._model
        with model.exclusive(), torch.inference_mode(), self._applied():
            inputs = model.prepare_inputs({"input_ids": torch.tensor([ids])})
            output = model.module(**inputs, **model.cache_kwargs(cache), logits_to_keep=count)
        return output.logits[0].argmax(dim=-1).tolist(), model.output_cache(output)

    @contextmanager
    def _applied(self) -> Iterator[None]:
        """Register the hooks. They are removed when the block ends, even by an exception."""
        with ExitStack() as stack:
            for projection, hook in self._hooks.items():
                stack.enter_context(projection.register_forward_hook(hook))
            yield


def _read_lora(folder: Path) -> dict[str, LoraWeights]:
    """Return each adapted projection's weights by its name, with LoRA's scale folded into `b`."""
    config = json.loads((folder / "adapter_config.json").read_bytes())
    scale = config["lora_alpha"] / config["r"]
    tensors = load_file(folder / "adapter_model.safetensors")
    updates = {}
    for key, a in tensors.items():
        # A key is like "base_model.model.model.layers.0.mlp.up_proj.lora_A.weight".
        if "lora_A" in key:
            b = tensors[key.replace("lora_A", "lora_B")]
            name = key.removeprefix("base_model.model.").removesuffix(".lora_A.weight")
            updates[name] = LoraWeights(a.float(), b.float() * scale)
    return updates


def _lora_hook(a: Tensor, b: Tensor) -> Callable[..., Tensor]:
    """Return a forward hook that adds x · aᵀ · bᵀ to a linear layer's output, for its input x."""

    def add_update(_projection: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        update = inputs[0].to(a).matmul(a.T).matmul(b.T)
        return output.add_(update.to(output))

    return add_update


def _draft_by_lookup(ids: list[int]) -> list[int]:
    """Return the tokens that followed the first earlier occurrence of the last few, if any."""
    for length in _LOOKUP_LENGTHS:
        for end in range(length, len(ids)):
            if ids[end - length : end] == ids[-length:]:
                return ids[end : end + _MAX_DRAFT_TOKENS]
    return []
