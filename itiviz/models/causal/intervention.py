"""What is added to a model's heads, and the one hook that adds it, in the app and in exports."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from itiviz.core.arrays import Floats

if TYPE_CHECKING:
    from torch import Tensor

    from itiviz.models.causal.heads import HeadLayout


@dataclass(frozen=True, eq=False)
class Intervention:
    """`shift` is (layer, head, head_dim), in the units of the heads' activations.

    It starts on the last prompt token. With `on_prompt` it is on every token, as a bias is.
    """

    shift: Floats
    on_prompt: bool = False

    @property
    def key(self) -> str | None:
        """The same for any two that do the same, and None for one that does nothing."""
        content = self.shift.tobytes() + b"on the prompt" * self.on_prompt
        return hashlib.sha256(content).hexdigest() if self.shift.any() else None

    @property
    def lowest(self) -> int:
        """The layers below this one are left alone."""
        return next((n for n, layer in enumerate(self.shift) if layer.any()), len(self.shift))


def stack_shifts(interventions: Sequence[Intervention]) -> "Tensor":
    """(row, layer, head × head_dim), as `added` takes them."""
    import torch

    return torch.from_numpy(np.stack([each.shift for each in interventions])).flatten(2)


def shift_hooks(
    layout: "HeadLayout", shifts: "Tensor", where: Callable[[int], "Tensor"]
) -> AbstractContextManager[None]:
    """Within the block, each row of a forward pass gets its own shift, or all get the only one.

    `where(length)` marks the steered tokens of a pass of that length, as (row, position).
    """

    def add(layer: int, x: "Tensor") -> "Tensor":
        steered = where(x.shape[1]).to(x.device)[..., None]
        return x + steered * shifts[:, None, layer].to(x)

    return layout.hooked(add)
