"""Steering a model by adding a vector, the "shift", to the outputs of its attention heads.

`Intervention` holds the shift, and `shift_hooks` adds it during forward passes. The app uses these
hooks, and so does a user who applies an exported shift to a model in their own program. Importing
this module does not import torch.
"""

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
    """What is added to a model's heads, and at which tokens.

    Attributes:
        shift: (layer, head, head_dim), in the units of the heads' activations. It is zero for the
            heads that are not steered.
        on_prompt: If false, the shift starts on the last token of the prompt. If true, it is on
            every token, as a bias in the model's weights would be.
    """

    shift: Floats
    on_prompt: bool = False

    @property
    def key(self) -> str | None:
        """A hash for cache keys, equal for equal interventions. It is None for a shift of zero."""
        if not self.shift.any():
            return None
        content = self.shift.tobytes()
        if self.on_prompt:
            content += b"on the prompt"
        return hashlib.sha256(content).hexdigest()

    @property
    def lowest_layer(self) -> int:
        """The first layer that is shifted, or the number of layers if none is."""
        for layer, layer_shift in enumerate(self.shift):
            if layer_shift.any():
                return layer
        return len(self.shift)


def stack_shifts(interventions: Sequence[Intervention]) -> "Tensor":
    """Return the shifts as (row, layer, head × head_dim), which is how `shift_hooks` takes them."""
    import torch

    shifts = np.stack([intervention.shift for intervention in interventions])
    return torch.from_numpy(shifts).flatten(2)


def shift_hooks(
    layout: "HeadLayout", shifts: "Tensor", steered_mask: Callable[[int], "Tensor"]
) -> AbstractContextManager[None]:
    """Return a context manager within which the model's forward passes are steered.

    Args:
        layout: Where the model's heads are. Its `hooked` calls a function on each layer's head
            outputs, which are (row, position, head × head_dim), and uses the result in their place.
        shifts: (row, layer, head × head_dim). Each row of a batch gets its own shift. If there is
            only one, every row gets that.
        steered_mask: Given the number of positions in a pass, it returns a boolean (row, position)
            mask of the tokens to shift.
    """

    def add_shift(layer: int, head_outputs: "Tensor") -> "Tensor":
        is_steered = steered_mask(head_outputs.shape[1]).to(head_outputs.device)[..., None]
        return head_outputs + is_steered * shifts[:, None, layer].to(head_outputs)

    return layout.hooked(add_shift)
