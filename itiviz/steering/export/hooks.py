"""Steering a transformers model that the user loaded."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from itiviz.core.errors import ItivizError
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.intervention import added, stacked
from itiviz.steering.export.files import SteeringFile, read_file
from itiviz.steering.export.signature import matches


def check_model(file: SteeringFile, module: Any, *, weights: bool = True) -> None:
    name = module.config.name_or_path or f"this {module.config.model_type} model"
    shape = find_heads(module).shape
    if shape != file.unit.shape:
        sizes = ("{} layers of {} heads of size {}".format(*s) for s in (shape, file.unit.shape))
        raise file.wrong_model(name, "has {}, not {}".format(*sizes))
    if weights and not matches(file.signature, module, full_precision=file.full_precision):
        raise file.wrong_model(name, "has other weights")


class _Positions:
    """Which positions of a forward pass to shift.

    Within `generate` they are those from the last prompt token on, however the passes divide
    them. A bare forward pass has only a prompt, so its last position is shifted.
    With `on_prompt` they are all shifted.
    """

    def __init__(self, generate: Any, on_prompt: bool) -> None:
        self._generate, self._on_prompt = generate, on_prompt
        self._last_prompt: int | None = None
        self._cached = 0

    def generate(self, *arguments: Any, **options: Any) -> Any:
        given = (*arguments[:1], *map(options.get, ("inputs_embeds", "inputs", "input_ids")))
        self._last_prompt = next((x.shape[1] - 1 for x in given if x is not None), 0)
        try:
            return self._generate(*arguments, **options)
        finally:
            self._last_prompt = None

    def before_pass(self, _: Any, __: Any, options: dict[str, Any]) -> None:
        caches = (options.get(name) for name in ("cache", "past_key_values"))
        self._cached = next((int(c.get_seq_length()) for c in caches if c is not None), 0)

    def steered(self, length: int) -> Tensor:
        first = length - 1 if self._last_prompt is None else self._last_prompt - self._cached
        return torch.arange(length)[None] >= (0 if self._on_prompt else first)


@contextmanager
def steered(
    model: Any,
    steering: str | os.PathLike[str] | SteeringFile,
    *,
    alpha: float | None = None,
    check: bool = True,
) -> Iterator[None]:
    """Within the block, `model.generate` is steered as in the app. Pad batches on the left.

    `alpha` replaces the file's. `check=False` accepts other weights of the same shape, such as a
    quantised copy. The hooks act on every thread's calls, and are gone when the block ends.
    """
    file = steering if isinstance(steering, SteeringFile) else read_file(steering)
    if not hasattr(model, "generate"):
        raise ItivizError("Pass the model itself, as AutoModelForCausalLM loads it.")
    own = vars(model).get("generate")
    if isinstance(getattr(own, "__self__", None), _Positions):
        raise ItivizError("This model is already steered. Leave that block first.")
    check_model(file, model, weights=check)
    shifts = stacked([(file if alpha is None else file.at(alpha)).intervention()])
    positions = _Positions(model.generate, file.intervention().on_prompt)
    with ExitStack() as stack:
        decoder = model.get_decoder()
        stack.enter_context(
            decoder.register_forward_pre_hook(positions.before_pass, with_kwargs=True)
        )
        stack.enter_context(added(find_heads(model), shifts, positions.steered))
        model.generate = positions.generate
        stack.callback(
            lambda: setattr(model, "generate", own) if own else delattr(model, "generate")
        )
        yield
