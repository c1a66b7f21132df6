"""A LoRA adapter in PEFT's format, which acts on a shared model for one forward pass at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from itiviz.models.causal.fast import fused_layers
from itiviz.models.causal.model import CausalModel

_GUESSED = 6


class Adapter:
    """The model's weights never change, and its prompt cache is neither read nor filled."""

    def __init__(self, folder: Path, model: CausalModel) -> None:
        config = json.loads((folder / "adapter_config.json").read_bytes())
        stored = load_file(folder / "adapter_model.safetensors")
        factors = {
            name.removeprefix("base_model.model.").removesuffix(".lora_A.weight"): (
                down.float(),
                stored[name.replace("lora_A", "lora_B")].float()
                * (config["lora_alpha"] / config["r"]),
            )
            for name, down in stored.items()
            if "lora_A" in name
        }
        self._model = model
        self._factors = {
            model.module.get_submodule(name): (down.to(model.device), up.to(model.device))
            for name, (down, up) in fused_layers.low_rank(model.module, factors).items()
        }

    def generate(self, prompt: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
        """The greedy continuation so far. It has its stop token, if it came to one.

        A pass also tests a guess at the next few tokens, which costs little more than one does.
        """
        ids, fed, cache, stops = list(prompt), 0, None, self._model.stop_tokens
        while len(ids) < len(prompt) + max_tokens:
            guess = _guess(ids)
            chosen, cache = self.predicted([*ids[fed:], *guess], cache, len(guess) + 1)
            for token, guessed in zip(chosen, [*guess, None], strict=True):
                ids.append(token)
                if token != guessed or token in stops:
                    break
            yield ids[len(prompt) :][:max_tokens]
            if ids[-1] in stops:
                return
            if wrong := cache.get_seq_length() - (fed := len(ids) - 1):
                cache.crop(-wrong)

    def predicted(self, ids: Sequence[int], cache: Any, count: int) -> tuple[list[int], Any]:
        """The likeliest token after each of the last `count`, and the key-value cache."""
        model = self._model
        with model.exclusive(), torch.inference_mode(), self._applied():
            inputs = model.placed({"input_ids": torch.tensor([ids])})
            output = model.module(**inputs, **model.caching(cache), logits_to_keep=count)
        return output.logits[0].argmax(dim=-1).tolist(), model.cache_of(output)

    @contextmanager
    def _applied(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer, factors in self._factors.items():
                hooks.enter_context(layer.register_forward_hook(partial(_updated, *factors)))
            yield


def _updated(down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], y: Tensor) -> Tensor:
    return y.add_(inputs[0].to(down).matmul(down.T).matmul(up.T).to(y))


def _guess(ids: list[int]) -> list[int]:
    """What followed the last few tokens where they came before: a decomposer mostly copies."""
    for length in (3, 2, 1):
        for end in range(length, len(ids)):
            if ids[end - length : end] == ids[-length:]:
                return ids[end : end + _GUESSED]
    return []
