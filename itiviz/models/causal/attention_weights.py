"""Where a layer's heads look. Fast attention keeps no weights, so they are worked out beside it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention, softmax
from torch.overrides import TorchFunctionMode

from itiviz.core.arrays import Floats
from itiviz.models.causal.model import CausalModel


class _Watching(TorchFunctionMode):
    """`weights` are those of the latest attention call, whichever of the two ways it took."""

    weights: Tensor | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs := kwargs or {}))
        if func is scaled_dot_product_attention:
            query, key, _, *rest = args
            one_hot = torch.eye(key.shape[-2]).to(key).expand(*key.shape[:-1], -1)
            self.weights = func(query, key, one_hot, *rest, **kwargs)
        elif func is softmax:
            self.weights = result
        return result


def read_with_attention(model: CausalModel, ids: Sequence[int]) -> tuple[Floats, Floats | None]:
    """Activations as (token, layer, head, head_dim), and the last token's (layer, head, token).

    The second is None for an attention kernel that cannot be watched.
    """
    watching, heads = _Watching(), []
    looks = torch.zeros(*model.layout.shape[:2], len(ids), dtype=torch.float32)

    def read(layer: int, x: Tensor) -> None:
        heads.append(x[0].float().cpu())
        if (own := model.layout.attention_layers.get(layer)) and watching.weights is not None:
            last = watching.weights.reshape(own.heads, len(ids), -1)[:, -1, : len(ids)]
            looks[layer, : own.heads] = last.float().cpu()

    with model.exclusive(), torch.inference_mode(), model.layout.hooked(read), watching:
        model.module.base_model(**model.placed({"input_ids": torch.tensor([ids])}), use_cache=False)
    activations = torch.stack(heads, dim=1).view(len(ids), *model.layout.shape).numpy()
    return activations, looks.numpy() if looks.any() else None
