"""Opening the GGUF file that a steering is to be added to, and checking that it is the right model.

A steering is a set of vectors to add to attention heads. It is exported by copying the user's GGUF
file, the *base*, with those vectors folded into the biases of the attention output projections.

The base is llama.cpp's copy of the transformers model, and is usually quantised. So its attention
output weights need only resemble the model's. Its biases must equal the model's, or else it has
been steered already.
"""

from pathlib import Path

import gguf
import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError, first_line
from itiviz.models.causal.model import CausalModel
from itiviz.steering.export.biases import own_bias, projected

SETTING_KEY = "itiviz.setting"  # The metadata key in which an export describes its steering.
# The architectures in which llama.cpp and Ollama add a bias to the attention output. Mistral counts
# as "llama" there.
_ARCHITECTURES = ("llama", "granite", "gpt2", "gptneox", "bloom", "phi2")
# The least cosine between the outputs of the file's projection and the model's. It is near 0 for
# another model, and over 0.9 for the same one, even when quantised to 2 bits.
_MIN_COSINE = 0.8
_HALF_PRECISION_STEP = 2**-7  # The largest relative gap between neighbouring bfloat16 numbers.


def open_base(base: Path) -> gguf.GGUFReader:
    """Open the file. Refuse it if it is unreadable, unsupported, steered already or split."""
    try:
        reader = gguf.GGUFReader(base)
        name = architecture(reader)
    except (OSError, ValueError, LookupError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise ItivizError(f"Cannot read {base} as a GGUF file: {cause}") from error
    if name not in _ARCHITECTURES:
        raise ItivizError(
            f"{base.name} has the {name} architecture, and llama.cpp is known to take an "
            f"attention bias only in these: {', '.join(_ARCHITECTURES)}."
        )
    if SETTING_KEY in reader.fields:
        raise ItivizError(f"{base.name} is steered already. Give the file that it was made from.")
    parts = reader.fields.get("split.count")
    if parts and parts.contents() > 1:
        raise ItivizError(f"{base.name} is one of several parts. Join them with llama-gguf-split.")
    return reader


def architecture(reader: gguf.GGUFReader) -> str:
    return str(reader.fields["general.architecture"].contents())


def tensor_name(layer: int, role: str) -> str:
    """Return the GGUF name of the attention output projection's "weight" or "bias"."""
    return f"blk.{layer}.attn_output.{role}"


def check_same_model(reader: gguf.GGUFReader, base: Path, model: CausalModel, name: str) -> None:
    """Refuse the file unless its attention output projections are those of the model `name`.

    The weights may differ by quantisation. The biases are checked too, because they are all that
    differs in a file that was converted from an already steered model.
    """
    tensors = {tensor.name: tensor for tensor in reader.tensors}
    for layer in model.layout.attention_layers:
        if not _has_same_weight(tensors.get(tensor_name(layer, "weight")), model, layer):
            raise ItivizError(
                f"{base.name} is not {name}, which the steering is for: layer {layer} differs."
            )
    for layer in model.layout.attention_layers:
        if not _has_same_bias(tensors.get(tensor_name(layer, "bias")), model, layer):
            raise ItivizError(
                f"{base.name} is steered already or fine-tuned: its attention bias in layer "
                f"{layer} is not that of {name}. Give a file converted from the plain model."
            )


def _has_same_weight(weight: gguf.ReaderTensor | None, model: CausalModel, layer: int) -> bool:
    """Compare the file's projection with the model's by their outputs on one random vector."""
    vector = np.random.default_rng(layer).standard_normal(model.layout.shape[1:], dtype=np.float32)
    # `projected` gives W·vector + bias, so this is W·vector.
    in_model = projected(model, layer, vector) - own_bias(model, layer)
    # GGUF lists a weight's dimensions as (inputs, outputs).
    if weight is None or tuple(weight.shape) != (vector.size, in_model.size):
        return False
    in_file = _dequantized(weight) @ vector.ravel()
    lengths = np.linalg.norm(in_model) * np.linalg.norm(in_file)
    return bool(in_model @ in_file > _MIN_COSINE * lengths)


def _has_same_bias(bias: gguf.ReaderTensor | None, model: CausalModel, layer: int) -> bool:
    in_model = own_bias(model, layer)
    in_file = np.zeros_like(in_model) if bias is None else _dequantized(bias)
    if in_file.shape != in_model.shape:
        return False
    return np.allclose(in_file, in_model, rtol=_HALF_PRECISION_STEP, atol=1e-6)


def _dequantized(tensor: gguf.ReaderTensor) -> Floats:
    try:
        return np.asarray(gguf.dequantize(tensor.data, tensor.tensor_type), dtype=np.float32)
    except NotImplementedError as error:
        raise ItivizError(f"The gguf package cannot read {tensor.tensor_type.name}.") from error
