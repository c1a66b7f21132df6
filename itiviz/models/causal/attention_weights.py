"""Reading one text's head activations, together with the tokens that each head attends to.

transformers returns attention weights only from its slow "eager" attention. All of the app's users
share one model, so it cannot be switched to that. Instead a `TorchFunctionMode` watches the torch
calls of one forward pass, and recovers the weights from whichever attention function is called.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention, softmax
from torch.overrides import TorchFunctionMode

from itiviz.core.arrays import Floats
from itiviz.models.causal.model import CausalModel


class _AttentionRecorder(TorchFunctionMode):
    """While it is active, `weights` holds the attention weights of the latest attention call."""

    weights: Tensor | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func is scaled_dot_product_attention:
            # It returns weights @ values. With the identity matrix as values, that is the weights.
            query, key = args[:2]
            num_keys = key.shape[-2]
            identity = torch.eye(num_keys).to(key).expand(*key.shape[:-1], -1)
            args_after_values = args[3:]
            self.weights = func(query, key, identity, *args_after_values, **kwargs)
        elif func is softmax:  # Eager attention.
            self.weights = result
        return result


def read_with_attention(model: CausalModel, ids: Sequence[int]) -> tuple[Floats, Floats | None]:
    """Run the model on one text, and record what its attention heads do.

    Returns:
        The heads' outputs as (token, layer, head, head_dim), and the last token's attention weights
        as (layer, head, token). The weights are None if the model computes attention with neither
        of the two functions that the recorder knows.
    """
    layout = model.layout  # It knows each layer's heads, and can put a hook on their outputs.
    num_tokens = len(ids)
    recorder = _AttentionRecorder()
    outputs_by_layer = []
    weights = torch.zeros(len(layout.layers), layout.heads, num_tokens, dtype=torch.float32)

    def read(layer: int, head_outputs: Tensor) -> None:
        """This hook runs just after the layer's attention, so the recorder has its weights."""
        outputs_by_layer.append(head_outputs[0].float().cpu())
        layer_heads = layout.attention_layers.get(layer)
        # In some models a layer has no attention, or fewer heads. What it lacks stays zero.
        if layer_heads is not None and recorder.weights is not None:
            by_query = recorder.weights.reshape(layer_heads.heads, num_tokens, -1)
            weights[layer, : layer_heads.heads] = by_query[:, -1, :num_tokens].float().cpu()

    # `exclusive` is the model's lock, which keeps other threads' passes away from the hook.
    with model.exclusive(), torch.inference_mode(), layout.hooked(read), recorder:
        inputs = model.prepare_inputs({"input_ids": torch.tensor([ids])})
        model.module.base_model(**inputs, use_cache=False)
    activations = torch.stack(outputs_by_layer, dim=1).view(num_tokens, *layout.shape).numpy()
    if not weights.any():
        return activations, None
    return activations, weights.numpy()
