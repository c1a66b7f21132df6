"""Making a steering from the user's own shifts, which some other method found.

A *steering* adds a vector, its *shift*, to the outputs of some attention heads. The shifts are
given as they are added at α = 1, in one of three forms:

- One array, (layer, head, head_dim). A file of several arrays calls it "shifts".
- A vector for each steered head, by its name, as in {"L12H3": vector}.
- {"attention_output": array}, with a (layer, hidden) array to add to each layer's attention output.
  In most families that is the residual stream between the attention and the MLP.

The last form becomes shifts of the heads, by solving W_O·shift = vector for the output projection
W_O. A vector that is added after a whole layer has no such equivalent, since it reaches the next
attention without passing through this MLP.
"""

import os
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError, first_line
from itiviz.models.identity import ModelRef
from itiviz.probing.study.study import Head
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.setting import CUSTOM, CUSTOM_PROJECTED, Setting
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.heads import HeadLayout, LayerHeads

Shifts = Any
"""A NumPy or torch array, a mapping of names to those, or the path of a file that holds either."""

_NUMPY_SUFFIXES = (".npy", ".npz")
_PICKLE_SUFFIXES = (".pt", ".pth", ".pkl", ".bin")
_ALL_HEADS = "shifts"
_ATTENTION_OUTPUT = "attention_output"
_SHIFT_NAME = re.compile(rf"{_ALL_HEADS}|{_ATTENTION_OUTPUT}|L\d+H\d+")
_MAX_ERROR = 0.01  # The share of a vector by which W_O·shift may miss it.


def are_shifts(source: object) -> bool:
    """Whether this stands for bare shifts, and not for a steering or a steering file."""
    if isinstance(source, Steering):
        return False
    if not isinstance(source, str | os.PathLike):
        return True
    path = Path(os.path.expanduser(source))
    if os.path.isfile(path):
        with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
            names = file.keys()
            return all(_SHIFT_NAME.fullmatch(name) for name in names)
    return path.suffix.lower() in (*_NUMPY_SUFFIXES, *_PICKLE_SUFFIXES)


def for_module(
    shifts: Shifts, module: Any, ref: ModelRef | None = None, *, on_prompt: bool = False
) -> Steering:
    """Return the steering that adds these shifts to a transformers model, at α = 1.

    `ref` identifies the model. It is None for one that the user loaded.
    """
    from itiviz.models.causal.heads import find_heads

    layout = find_heads(module)
    arrays = read_shifts(shifts)
    direction = CUSTOM
    if list(arrays) == [_ALL_HEADS]:
        shift = _checked_for_all_heads(arrays[_ALL_HEADS], layout.shape)
    elif list(arrays) == [_ATTENTION_OUTPUT]:
        direction = CUSTOM_PROJECTED
        check_precision(direction, module)
        shift = _through_projections(arrays[_ATTENTION_OUTPUT], layout, module.device)
    else:
        shift = _from_named_heads(arrays, layout.shape)

    heads = tuple(Head(int(layer), int(head)) for layer, head in np.argwhere(shift.any(axis=-1)))
    if not heads:
        raise ItivizError("The shifts are all zero, so they would steer nothing.")
    names = tuple(str(head) for head in heads)
    setting = Setting(alpha=1.0, k=len(heads), direction=direction, selection="picked", heads=names)
    model = ref or ModelRef(module.config.name_or_path, revision="")
    return Steering(model, setting, Vectors(shift, -shift, heads), on_prompt=on_prompt)


def check_precision(direction: str, module: Any) -> None:
    """Refuse half precision for shifts that were solved for.

    W_O is nearly singular, so they are large and mostly cancel. On SmolLM2-360M, rounding them to
    bfloat16 changes the vector that they add by up to a fifth.
    """
    from itiviz.steering.export.signature import is_full_precision

    if direction == CUSTOM_PROJECTED and not is_full_precision(module):
        raise ItivizError(
            "Shifts of the attention output are exact only in float32. Set "
            "ITIVIZ_PRECISION=float32, or load your own model in that precision."
        )


def read_shifts(shifts: Shifts) -> dict[str, Floats]:
    """Return every array as float32, under its name. A lone array is named "shifts"."""
    if isinstance(shifts, str | os.PathLike):
        shifts = _read_file(Path(os.path.expanduser(shifts)))
    if not isinstance(shifts, Mapping):
        shifts = {_ALL_HEADS: shifts}
    return {_name_of(key): _as_float32(array) for key, array in shifts.items()}


def _name_of(key: object) -> str:
    if isinstance(key, tuple) and len(key) == 2:  # It is (layer, head).
        return str(Head(*key))
    if isinstance(key, int):
        raise _per_layer_error()
    return str(key)


def _as_float32(array: Any) -> Floats:
    import torch

    if isinstance(array, torch.Tensor) and array.is_floating_point():
        array = array.detach().cpu().float()  # NumPy has no bfloat16.
    try:
        values = np.asarray(array).astype(np.float32, casting="same_kind")
    except (TypeError, ValueError, RuntimeError) as error:
        raise ItivizError("The shifts must be an array of real numbers.") from error
    if not np.isfinite(values).all():
        raise ItivizError("The shifts must be finite, and these hold NaN or infinity.")
    return values


def _read_file(path: Path) -> Shifts:
    """Read a .npy, .npz or .safetensors file. Nothing is unpickled."""
    from safetensors.torch import load_file

    suffix = path.suffix.lower()
    if suffix in _PICKLE_SUFFIXES:
        raise ItivizError(
            f"{path.name} is a pickle, which can run code when it is read. Save the shifts with "
            "numpy.save or as safetensors, or pass the tensor itself."
        )
    if not os.path.isfile(path):
        raise ItivizError(f"No file of shifts {str(path)[:200]!r}.")
    limits.check_size(path.name, path.stat().st_size)
    try:
        if suffix not in _NUMPY_SUFFIXES:
            return load_file(path)
        with path.open("rb") as file:
            content = np.load(file, allow_pickle=False)
            if isinstance(content, np.ndarray):
                return content
            unpacked_size = sum(member.file_size for member in content.zip.infolist())
            limits.check_size(f"Unpacked, {path.name}", unpacked_size)
            # `numpy.savez` gives this name to an array that was passed without one.
            return content["arr_0"] if content.files == ["arr_0"] else dict(content)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, SafetensorError) as error:
        raise ItivizError(f"{path.name} holds no array of numbers: {first_line(error)}") from error


def _checked_for_all_heads(shift: Floats, shape: tuple[int, int, int]) -> Floats:
    if shift.ndim == 2 and len(shift) == shape[0]:
        raise _per_layer_error()
    if shift.shape != shape:
        raise ItivizError(
            f"The shifts have the shape {shift.shape}, and this model's (layer, head, head_dim) "
            f"is {shape}."
        )
    return shift


def _per_layer_error() -> ItivizError:
    return ItivizError(
        "A vector for each layer does not say where it is added. itiviz can add it to the layer's "
        f'attention output, if you give {{"{_ATTENTION_OUTPUT}": array}} with a (layer, hidden) '
        "array. It cannot add it after the whole layer. For heads, give (layer, head, head_dim)."
    )


def _from_named_heads(vectors: Mapping[str, Floats], shape: tuple[int, int, int]) -> Floats:
    layers, heads, head_dim = shape
    shift = np.zeros(shape, dtype=np.float32)
    for name, vector in vectors.items():
        head = Head.parse(name)
        if head.layer >= layers or head.head >= heads:
            raise ItivizError(f"There is no {head} in {layers} layers of {heads} heads.")
        if vector.shape != (head_dim,):
            raise ItivizError(f"{head} needs a vector of {head_dim} numbers, not {vector.shape}.")
        shift[head] = vector
    return shift


def _through_projections(vectors: Floats, layout: "HeadLayout", device: Any) -> Floats:
    """Return the heads' shifts that add (layer, hidden) vectors to the attention outputs."""
    if vectors.ndim != 2 or len(vectors) != len(layout.layers):
        raise ItivizError(
            f"{_ATTENTION_OUTPUT} has the shape {vectors.shape}. It must be (layer, hidden), with "
            f"a row for each of the {len(layout.layers)} layers."
        )
    shift = np.zeros(layout.shape, dtype=np.float32)
    for layer, vector in enumerate(vectors):
        if not vector.any():
            continue
        if layer not in layout.attention_layers:
            raise ItivizError(f"Layer {layer} has no attention, so its row must be zero.")
        attention = layout.attention_layers[layer]
        solution = _solve(_projection_matrix(attention, device), vector, layer)
        shift[layer, : attention.heads, : attention.head_dim] = solution.reshape(
            attention.heads, attention.head_dim
        )
    return shift


def _projection_matrix(attention: "LayerHeads", device: Any) -> Floats:
    """Return W_O as (hidden, head × head_dim).

    It is read from the layer's outputs on unit vectors, which works however its weights are stored.
    """
    import torch

    unit_vectors = torch.eye(attention.heads * attention.head_dim, device=device)
    with torch.inference_mode():
        bias = attention.projection(torch.zeros_like(unit_vectors[:1]))
        columns = attention.projection(unit_vectors) - bias
    matrix: Floats = columns.T.cpu().numpy().astype(np.float64)
    return matrix


def _solve(matrix: Floats, vector: Floats, layer: int) -> Floats:
    """Return the shortest shift for which matrix · shift = vector, or raise if there is none."""
    if len(vector) != len(matrix):
        raise ItivizError(
            f"The rows of {_ATTENTION_OUTPUT} have {len(vector)} numbers, and this model's hidden "
            f"size is {len(matrix)}."
        )
    solution: Floats = np.linalg.lstsq(matrix, vector)[0].astype(np.float32)
    error = np.linalg.norm(matrix @ solution - vector) / np.linalg.norm(vector)
    if error > _MAX_ERROR:
        raise ItivizError(
            f"No shift of layer {layer}'s heads adds that vector. The nearest misses it by "
            f"{error:.0%}."
        )
    return solution
