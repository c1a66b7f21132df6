"""Estimating the memory that a model's weights will take, before they are downloaded.

The estimate comes from a "skeleton": the model built from its config.json on torch's meta device,
where parameters have shapes but no data.
"""

from typing import Any

import torch

# The bits in a weight, for the values of `quant_method` whose configuration states no width.
_BITS_OF_METHOD = {"fp8": 8, "fbgemm_fp8": 8, "eetq": 8, "mxfp4": 4}
# The fields of `quantization_config` that list the modules which are not quantised.
_SKIP_LIST_FIELDS = ("llm_int8_skip_modules", "modules_to_not_convert")
# Quantisation also stores a scale factor for each group of weights. This allows for those factors,
# in extra bits per weight.
_SCALE_BITS = 0.5


def expected_bytes(skeleton: Any, dtype: torch.dtype) -> int:
    """Return the size of the weights when loaded in `dtype`.

    In a quantised model, only the layers' matrices shrink. Embeddings, norms and the output head
    stay in `dtype`.
    """
    quantization_config = getattr(skeleton.config, "quantization_config", None) or {}
    bits = _bits_per_weight(quantization_config)
    if bits is None:
        return int(skeleton.num_parameters() * dtype.itemsize)

    skipped_modules = ["lm_head"]
    for field in _SKIP_LIST_FIELDS:
        skipped_modules += quantization_config.get(field) or []
    total_bytes = 0.0
    for name, weight in skeleton.named_parameters():
        module_name, _, _ = name.rpartition(".")
        is_embedding = isinstance(skeleton.get_submodule(module_name), torch.nn.Embedding)
        is_skipped = any(skipped in name for skipped in skipped_modules)
        if weight.ndim >= 2 and not is_embedding and not is_skipped:
            total_bytes += weight.numel() * (bits + _SCALE_BITS) / 8
        else:
            total_bytes += weight.numel() * dtype.itemsize
    return int(total_bytes)


def _bits_per_weight(quantization_config: dict[str, Any]) -> float | None:
    """Return the width of a quantised weight, or None if the configuration does not tell.

    Each quantisation library states it in a field of its own.
    """
    # bitsandbytes
    if quantization_config.get("load_in_4bit"):
        return 4
    if quantization_config.get("load_in_8bit"):
        return 8
    # GPTQ and AWQ
    bits = quantization_config.get("bits") or quantization_config.get("w_bit")
    if isinstance(bits, int | float):
        return bits
    # compressed-tensors
    groups = quantization_config.get("config_groups") or {}
    widths = [group["weights"]["num_bits"] for group in groups.values() if group.get("weights")]
    if widths:
        return float(max(widths))
    return _BITS_OF_METHOD.get(quantization_config.get("quant_method", ""))
