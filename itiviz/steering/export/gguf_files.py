"""Exporting a steering for llama.cpp and Ollama, as a copy of the user's GGUF file of the model.

A *steering* adds a vector, its *shift*, to the outputs of some attention heads. That is the same as
adding W_O·shift to the bias of the attention output projection W_O, which a GGUF file can hold.

1. The user's file, the *base*, is checked against the transformers model that the steering is for.
2. That model is scored on test questions with the shift on every token, which is what a bias does.
   Ordinary steering starts only at the last token of the prompt.
3. The file is copied with the new biases, and with those scores in its metadata.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import gguf
import numpy as np

from itiviz.cache import locks
from itiviz.cache.keys import fingerprint
from itiviz.core import destinations
from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool
from itiviz.steering.evaluation.outcomes import contrast, on_test
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.export import biases, gguf_base
from itiviz.steering.measures.choices import chance
from itiviz.steering.results.kinds import Gguf
from itiviz.steering.shifts import Steering

FIGURES_KEY = "itiviz.figures"
_HOW_MEASURED = (
    "Measured with the shift on every token, as this file applies it, and before quantisation."
)


def checked_base(ref: ModelRef, base: Path, target: Path) -> gguf.GGUFReader:
    """Open and check the user's file. The model is loaded last, as the other checks are quick."""
    reader = gguf_base.open_base(base)
    # This refuses a model that already has a steering in its biases.
    biases.check_not_baked(ref)
    destinations.check_space(target, base.stat().st_size)
    gguf_base.check_same_model(reader, base, pool.causal(ref), ref.short_name)
    return reader


def write_gguf(setup: Setup, steering: Steering, base: Path, target: Path) -> Gguf:
    """Write `target` and return its scores. The base's tensors are copied, however quantised.

    `setup` holds the test questions, and the study (the saved fit) that the scores are kept with.
    """
    biases.check_alpha(steering.alpha)
    reader = checked_base(steering.model, base, target)
    result = _measured(setup, steering, target)
    metadata = {
        gguf_base.SETTING_KEY: str(steering.setting),
        FIGURES_KEY: json.dumps(biases.figures_to_share(result)),
    }
    new_biases = _steered_biases(steering)
    lock = fingerprint(str(target.resolve()))
    with (
        locks.locked(lock, lambda: setup.progress("Waiting for another export", 0, 0)),
        destinations.streaming(target) as file,
    ):
        _copy(reader, file, new_biases, metadata, setup.progress)
    biases.save_result(setup.study, result, target)
    return result


def _measured(setup: Setup, steering: Steering, target: Path) -> Gguf:
    """Score the test questions with the shift on every token."""
    on_every_token = replace(steering, on_prompt=True)
    # `at(0)` sets the strength to 0. Without `judged`, only multiple choice is scored.
    plain = on_test(setup, [steering.at(0)], "Plain", judged=False)
    steered = on_test(setup, [on_every_token], "On every token", judged=False)
    questions = setup.parts[0].test
    result = Gguf(
        study=setup.study_id,
        path=str(target),
        settings=[steering.setting],
        protocol=setup.protocol.conditions,
        poles=setup.poles,
        n=len(questions),
        # This fills in `kl`, both models' mean scores, and the changes with their intervals.
        **vars(contrast(plain, steered)),
        chance=chance(questions),
    )
    return biases.concluded(result, _HOW_MEASURED, setup.warnings)


def _steered_biases(steering: Steering) -> dict[str, Floats]:
    """Return the model's own bias plus W_O·shift for each steered layer, by tensor name."""
    model = pool.causal(steering.model)
    shift = steering.shift()
    return {
        gguf_base.tensor_name(layer, "bias"): biases.projected(model, layer, shift[layer])
        for layer in model.layout.attention_layers
        if shift[layer].any()
    }


def _copy(
    reader: gguf.GGUFReader,
    file: BinaryIO,
    new_biases: dict[str, Floats],
    metadata: dict[str, str],
    progress: Progress,
) -> None:
    """Copy what the reader holds to `file`, with `metadata` and `new_biases` put in."""
    tensors = {tensor.name: (tensor.data, tensor.tensor_type) for tensor in reader.tensors}
    for name, bias in new_biases.items():
        is_swapped = reader.byte_order == "S"  # The file's byte order is not this machine's.
        ordered = bias.byteswap() if is_swapped else bias
        tensors[name] = ordered, gguf.GGMLQuantizationType.F32
    writer = _writer_like(reader)
    for key, text in metadata.items():
        writer.add_string(key, text)
    for name, (data, kind) in tensors.items():
        writer.add_tensor_info(name, data.shape, data.dtype, data.nbytes, kind)
    # The writer would open a path itself. It is handed our file instead, which gets its final name
    # only once it is whole. `EMPTY` is the state of a writer that has just opened its file.
    writer.fout = [file]  # type: ignore[list-item]
    writer.state = gguf.WriterState.EMPTY
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()  # "ti" is the tensor info: names, shapes and offsets.
    writer.write_padding(file, file.tell())
    # The writer's own method for tensors uses numpy's `tofile`, which can hide a failed write.
    for done, (data, _) in enumerate(tensors.values()):
        progress("Copying tensors", done, len(tensors))
        file.write(np.ascontiguousarray(data).data)
        writer.write_padding(file, data.nbytes)


def _writer_like(reader: gguf.GGUFReader) -> gguf.GGUFWriter:
    """Return a writer with all the metadata of `reader`, and no file yet."""
    writer = gguf.GGUFWriter(None, gguf_base.architecture(reader), endianess=reader.endianess)
    writer.data_alignment = int(reader.alignment)
    for name, field in reader.fields.items():
        # The writer makes the header's fields ("GGUF.…") and the architecture itself.
        if not name.startswith("GGUF.") and name != "general.architecture":
            # `types` is the value's type, followed for an array by the type of its items.
            writer.add_key_value(name, field.contents(), *field.types[:2])
    return writer
