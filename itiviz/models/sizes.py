"""How much memory a model's weights will take, worked out from a skeleton that has none."""

from typing import Any

import torch

_BITS_OF_METHOD = {"fp8": 8, "fbgemm_fp8": 8, "eetq": 8, "mxfp4": 4}
_LISTS_OF_UNQUANTISED = ("llm_int8_skip_modules", "modules_to_not_convert")
_SCALE_BITS = 0.5  # A weight's share of the scales that are stored for each group of weights.


def expected_bytes(skeleton: Any, dtype: torch.dtype) -> int:
    """Quantisation shrinks the layers' matrices. Embeddings, norms and the output head stay."""
    quantisation = getattr(skeleton.config, "quantization_config", None) or {}
    bits = _bits_a_weight(quantisation)
    if bits is None:
        return int(skeleton.num_parameters() * dtype.itemsize)
    unquantised = ["lm_head"]
    for key in _LISTS_OF_UNQUANTISED:
        unquantised += quantisation.get(key) or []
    total = 0.0
    for name, weight in skeleton.named_parameters():
        owner = skeleton.get_submodule(name.rpartition(".")[0])
        is_matrix = weight.ndim >= 2 and not isinstance(owner, torch.nn.Embedding)
        if is_matrix and not any(part in name for part in unquantised):
            total += weight.numel() * (bits + _SCALE_BITS) / 8
        else:
            total += weight.numel() * dtype.itemsize
    return int(total)


def _bits_a_weight(quantisation: dict[str, Any]) -> float | None:
    """From config.json's `quantization_config`. None where that does not tell."""
    if quantisation.get("load_in_4bit"):
        return 4
    if quantisation.get("load_in_8bit"):
        return 8
    bits = quantisation.get("bits") or quantisation.get("w_bit")
    if isinstance(bits, int | float):
        return bits
    groups = (quantisation.get("config_groups") or {}).values()  # As compressed-tensors has it.
    widths = [group["weights"]["num_bits"] for group in groups if group.get("weights")]
    if widths:
        return float(max(widths))
    return _BITS_OF_METHOD.get(quantisation.get("quant_method", ""))
