"""A copy of the user's GGUF file with the shift in its biases, for llama.cpp and Ollama."""

from pathlib import Path

import gguf
import numpy as np
import torch

from itiviz.core.arrays import Floats
from itiviz.core.destinations import replacing
from itiviz.core.errors import ItivizError, first_line
from itiviz.core.progress import Progress
from itiviz.models.pool import pool
from itiviz.steering.shifts import Steering

SETTING_KEY = "itiviz.setting"
# Those for which llama.cpp loads a bias on the attention output. Mistral is "llama" there.
_ARCHITECTURES = ("llama", "granite", "gpt2", "gptneox", "bloom", "phi2")
_ALIKE = 0.8  # A cosine. Another model's is near 0, and 2-bit weights keep over 0.9.


def write_gguf(steering: Steering, base: Path, target: Path, progress: Progress) -> None:
    """The base's own tensors are copied as they are, whatever their quantisation."""
    if not steering.shift().any():
        raise ItivizError("At α = 0 there is nothing to add.")
    reader = _opened(base)
    tensors = {tensor.name: tensor for tensor in reader.tensors}
    biases = dict(_bias(steering, layer, tensors, base) for layer in _steered_layers(steering))
    with replacing(target) as temporary:
        writer = gguf.GGUFWriter(temporary, _architecture(reader), endianess=reader.endianess)
        try:
            _copy(reader, writer, biases, str(steering.setting), progress)
        finally:
            writer.close()


def _opened(base: Path) -> gguf.GGUFReader:
    try:
        reader = gguf.GGUFReader(base)
        architecture = _architecture(reader)
    except (OSError, ValueError, LookupError) as error:
        raise ItivizError(f"Cannot read {base} as a GGUF file: {first_line(error)}") from error
    if architecture not in _ARCHITECTURES:
        raise ItivizError(
            f"{base.name} has the {architecture} architecture, and llama.cpp is known to take an "
            f"attention bias only in these: {', '.join(_ARCHITECTURES)}."
        )
    if SETTING_KEY in reader.fields:
        raise ItivizError(f"{base.name} is steered already. Give the file that it was made from.")
    if (parts := reader.fields.get("split.count")) and parts.contents() > 1:
        raise ItivizError(f"{base.name} is one of several parts. Join them with llama-gguf-split.")
    return reader


def _architecture(reader: gguf.GGUFReader) -> str:
    return str(reader.fields["general.architecture"].contents())


def _steered_layers(steering: Steering) -> list[int]:
    return [n for n, layer in enumerate(steering.shift()) if layer.any()]


def _bias(
    steering: Steering, layer: int, tensors: dict[str, gguf.ReaderTensor], base: Path
) -> tuple[str, Floats]:
    """Its name, and W_O·shift on top of any bias that is there. The file's W_O must agree."""
    model, shift = pool.causal(steering.model), steering.shift()[layer].ravel()
    inputs = torch.from_numpy(np.stack([shift, 0 * shift])).to(model.device, model.module.dtype)
    with model.exclusive(), torch.inference_mode():
        shifted, plain = model.layout.attending[layer].projection(inputs).float().cpu().numpy()
    ours, name = shifted - plain, f"blk.{layer}.attn_output"
    weight = tensors.get(f"{name}.weight")
    is_shaped = weight is not None and tuple(weight.shape) == (len(shift), len(ours))
    theirs = _values(weight) @ shift if weight and is_shaped else 0 * ours
    if not ours @ theirs > _ALIKE * np.linalg.norm(ours) * np.linalg.norm(theirs):
        raise ItivizError(
            f"{base.name} is not {steering.model.short_name}, which this steering was made for: "
            f"layer {layer} differs."
        )
    old = tensors.get(f"{name}.bias")
    return f"{name}.bias", ours + (_values(old) if old else 0)


def _values(tensor: gguf.ReaderTensor) -> Floats:
    try:
        return np.asarray(gguf.dequantize(tensor.data, tensor.tensor_type), dtype=np.float32)
    except NotImplementedError as error:
        raise ItivizError(f"The gguf package cannot read {tensor.tensor_type.name}.") from error


def _copy(
    reader: gguf.GGUFReader,
    writer: gguf.GGUFWriter,
    biases: dict[str, Floats],
    setting: str,
    progress: Progress,
) -> None:
    writer.data_alignment = int(reader.alignment)
    for name, field in reader.fields.items():
        if not name.startswith("GGUF.") and name != "general.architecture":
            writer.add_key_value(name, field.contents(), *field.types[:2])
    writer.add_string(SETTING_KEY, setting)
    arrays = {each.name: (each.data, each.tensor_type) for each in reader.tensors}
    arrays |= {name: (bias, gguf.GGMLQuantizationType.F32) for name, bias in biases.items()}
    for name, (data, kind) in arrays.items():
        writer.add_tensor_info(name, data.shape, data.dtype, data.nbytes, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (data, _) in enumerate(arrays.values()):
        progress("Copying tensors", done, len(arrays))
        writer.write_tensor_data(data, tensor_endianess=reader.endianess)
