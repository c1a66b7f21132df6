"""The layout of a steering file, which holds the vectors to add to some attention heads.

Those vectors, the *shifts*, are scaled by a strength α: positive toward true answers, and negative
toward false ones. The file lets them be used without the *study*, the fit of one model on one data
set, that they came from. It is one safetensors file with three arrays:

- `unit_shift` and `false_shift`, each (steered head, head_dim): the shifts at α = 1 and α = −1.
  Both are stored because trained shifts are not each other's opposites.
- `signature`, (layer, head, 4): the heads' outputs on a few fixed tokens, by which the model is
  recognised.

It may also hold two probes, which are classifiers of the heads' outputs. The arrays whose names
start with `confidence.` say how likely an answer is to be right. Those with `gate.` say whether a
question assumes something false.

The metadata key "itiviz" holds a JSON record of the model, the *setting* (α, the heads and how they
were chosen), the study, and `kl`, the steered model's KL divergence from the plain one. It also has
two checksums: one of the arrays, and one of the record itself. If the study's set named its poles,
`poles` has the `wanted` one, which a positive α steers toward, and the `unwanted` one.

Format 3 is for a user's own shifts. They have no study, and the record says with `on_prompt`
whether they steer the prompt too. Any other steering is written in format 2, which more releases
can read.

This module only encodes and decodes. `files.py` has the functions that need a model.
"""

import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from itiviz.cache import records, tensors
from itiviz.confidence.gate import PremiseGate
from itiviz.confidence.probe import ConfidenceProbe
from itiviz.core import limits
from itiviz.core.arrays import Arrays, Floats
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.data.poles import TRUTH, Poles
from itiviz.migration.steering_files import upgraded_steering_file
from itiviz.models.identity import ModelRef
from itiviz.probing.study.study import Head
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.setting import Setting, is_custom
from itiviz.steering.shifts import FileOrigin, Steering

FORMAT = 3  # The layout's newest version. Older files are upgraded as they are read.
_STUDY_FORMAT = 2
_RECORD_KEY = "itiviz"
# What the names of the two probes' arrays start with.
_CONFIDENCE = "confidence."
_GATE = "gate."


def encode(steering: Steering) -> bytes:
    """Return the file of a steering that has an `origin`. Only the steered heads are stored."""
    origin = steering.origin
    assert origin is not None
    # From (layer, head) pairs to the index (all their layers, all their head numbers).
    steered_heads = tuple(np.transpose(steering.heads))
    arrays = {
        "unit_shift": steering.at(1).shift()[steered_heads],
        "false_shift": steering.at(-1).shift()[steered_heads],
        "signature": origin.signature,
    }
    for prefix, probe in ((_CONFIDENCE, steering.confidence), (_GATE, steering.gate)):
        if probe:
            arrays |= {prefix + name: array for name, array in probe.to_arrays().items()}
    record = {
        "format": _STUDY_FORMAT,
        "model": asdict(steering.model),
        "shape": steering.shape,
        "setting": asdict(steering.setting),
        "kl": origin.kl,
        "full_precision": origin.full_precision,  # Whether the signature was computed in float32.
        "study": {"id": origin.study_id, "data": origin.data, "seed": origin.seed},
        "crc32": tensors.checksum(arrays),
    }
    if origin.poles.are_named:
        record["poles"] = asdict(origin.poles)
    if is_custom(steering.direction):
        record |= {"format": FORMAT, "on_prompt": steering.on_prompt}
    record["record_crc32"] = records.checksum(record)
    metadata = {
        _RECORD_KEY: json.dumps(record),
        # These three are only for people who look at the file.
        "setting": steering.description,
        "model": steering.model.name,
        "revision": steering.model.revision,
    }
    return save(arrays, metadata)


def decode(location: Location) -> Steering:
    """Read a steering file. One that is missing, damaged or of a newer format is refused."""
    path = Path(os.path.expanduser(location))
    if not os.path.isfile(path):
        raise ItivizError(f"No steering file {str(path)[:200]!r}.")
    limits.check_size(path.name, path.stat().st_size)
    try:
        with safe_open(path, framework="numpy") as file:
            record = json.loads(file.metadata()[_RECORD_KEY])
            records.check_format(path.name, record["format"], FORMAT)
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        record, arrays = upgraded_steering_file(record, arrays)
        return _parse(record, arrays)
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise damaged_file_error(path) from error


def damaged_file_error(path: Location) -> ItivizError:
    return ItivizError(f"{Path(path).name} is not an itiviz steering file, or is damaged.")


def _parse(record: dict[str, Any], arrays: Arrays) -> Steering:
    """Check what a file holds and build its steering. Anything amiss raises a ValueError."""
    stored_checksum = record.pop("record_crc32")
    if stored_checksum != records.checksum(record):
        raise ValueError("The settings have changed.")
    if record["crc32"] != tensors.checksum(arrays):
        raise ValueError("The arrays have changed.")
    setting = msgspec.convert(record["setting"], Setting)
    if not _k_fits_heads(setting) or not 0 <= record["kl"] < math.inf:
        raise ValueError("No steering has these settings.")
    limits.check_range("α", setting.alpha, -limits.ALPHA, limits.ALPHA)

    shape = tuple(record["shape"])
    signature = arrays["signature"]
    _check_array(signature, shape[:2])
    heads = tuple(Head.parse(name) for name in setting.heads)
    true = _on_all_heads(arrays["unit_shift"], heads, shape)
    false = _on_all_heads(arrays["false_shift"], heads, shape)

    study = record["study"]
    origin = FileOrigin(
        study_id=str(study["id"]),
        data=str(study["data"]),
        seed=int(study["seed"]),
        kl=float(record["kl"]),
        signature=signature,
        full_precision=bool(record["full_precision"]),
        poles=msgspec.convert(record["poles"], Poles) if "poles" in record else TRUTH,
    )
    model = ModelRef(str(record["model"]["name"]), str(record["model"]["revision"]))
    confidence = _arrays_under(_CONFIDENCE, arrays)
    gate = _arrays_under(_GATE, arrays)
    return Steering(
        model,
        setting,
        Vectors(true, false, heads),
        on_prompt=bool(record.get("on_prompt")),
        origin=origin,
        confidence=ConfidenceProbe.from_arrays(confidence) if confidence else None,
        gate=PremiseGate.from_arrays(gate, shape) if gate else None,
    )


def _arrays_under(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose names have this prefix, without it."""
    return {
        name.removeprefix(prefix): array
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def _k_fits_heads(setting: Setting) -> bool:
    """Whether K, the recorded number of heads, agrees with the list of heads.

    The selection "points" steers as many single coordinates as K heads have, and those may be
    spread over more than K heads.
    """
    if setting.selection == "points":
        return 0 < setting.k <= len(setting.heads)
    return 0 < setting.k == len(setting.heads)


def _check_array(array: Floats, leading_shape: tuple[int, ...]) -> None:
    if array.shape[:2] != leading_shape:
        raise ValueError("The arrays do not fit the shape.")
    if array.dtype.kind != "f" or not np.isfinite(array).all():
        raise ValueError("The arrays hold no usable numbers.")


def _on_all_heads(shifts: Floats, heads: tuple[Head, ...], shape: tuple[int, ...]) -> Floats:
    """Spread the stored (steered head, head_dim) rows over a zeroed (layer, head, head_dim)."""
    _, _, head_dim = shape
    _check_array(shifts, (len(heads), head_dim))
    full = np.zeros(shape, dtype=np.float32)
    for head, shift in zip(heads, shifts, strict=True):
        full[head] = shift
    return full
