"""The steering file: one safetensors file with the shift, the model and the settings."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from itiviz.cache import store, tensors
from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.models.causal.intervention import Intervention
from itiviz.models.identity import ModelRef
from itiviz.probing.directions import Direction
from itiviz.probing.study import Head, Study
from itiviz.steering.fitting.offsets import has_offsets, two_sided
from itiviz.steering.shifts import Selection, Steering, describe, only, select

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

FORMAT = 2
_KEY = "itiviz"


@dataclass(frozen=True, eq=False)
class SteeringFile:
    """It steers without its study.

    `unit` and `false_unit` are the (layer, head, head_dim) shifts at α = 1 and at α = −1.
    """

    model: ModelRef
    alpha: float
    heads: tuple[Head, ...]
    k: int
    direction: str
    selection: str
    study_id: str
    kl: float
    unit: Floats = field(repr=False)
    false_unit: Floats = field(repr=False)
    signature: Floats = field(repr=False)
    full_precision: bool = field(repr=False)

    def __post_init__(self) -> None:
        limits.check_range("α", self.alpha, -limits.ALPHA, limits.ALPHA)

    @property
    def source(self) -> str:
        return f"A steering file for {self.model.short_name}"

    @property
    def folder(self) -> Path:
        return store.folder("calls", "measurements")

    @property
    def setting(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("alpha", "k", "direction", "selection")}
        return {**plain, "heads": [str(head) for head in self.heads]}

    def at(self, alpha: float) -> Self:
        return replace(self, alpha=alpha)

    def shift(self) -> Floats:
        return two_sided(self.alpha, self.unit, self.false_unit)

    def intervention(self) -> Intervention:
        return Intervention(self.shift())

    def top(self, k: int) -> Self:
        """With only the first K of its heads, which are in order of rank."""
        limits.check_range("The number of heads", k, 1, len(self.heads))
        heads = self.heads[:k]
        unit, false_unit = only(heads, self.unit), only(heads, self.false_unit)
        return replace(self, heads=heads, k=k, unit=unit, false_unit=false_unit)

    def is_setting_of(self, study: Study) -> bool:
        """Whether the study, given this file's settings, makes the very same shift."""
        direction = cast(Direction, self.direction)
        if direction == "learned" and not has_offsets(study):
            return False
        if self.selection == "picked":
            steering = select(study, self.heads, direction)
        else:
            steering = select(study, self.k, direction, cast(Selection, self.selection))
        made, own = ([each.at(alpha).shift() for alpha in (1, -1)] for each in (steering, self))
        return np.shape(made) == np.shape(own) and np.allclose(made, own, rtol=1e-4)

    def wrong_model(self, name: str, difference: str) -> ItivizError:
        return ItivizError(
            f"This steering was made for {self.model.name} (revision {self.model.revision[:12]}), "
            f"and {name} {difference}. A steering does not carry over to another model."
        )


def file_bytes(steering: Steering, model: "CausalModel", kl: float) -> bytes:
    """Only the steered heads are stored."""
    from itiviz.steering.export.signature import is_full_precision, signature

    study, unit, heads = steering.study, steering.at(1).shift(), tuple(np.transpose(steering.heads))
    arrays = {"unit_shift": unit[heads], "false_shift": steering.at(-1).shift()[heads]}
    with model.exclusive():
        arrays["signature"] = signature(model.module)
    record = {
        "format": FORMAT,
        "model": asdict(study.model),
        "shape": unit.shape,
        "setting": steering.setting,
        "kl": kl,
        "full_precision": is_full_precision(model.module),
        "study": {"id": study.id, "data": Path(study.recipe.data).name, "seed": study.recipe.seed},
        "crc32": tensors.checksum(arrays),
    }
    readable = {"model": study.model.name, "revision": study.model.revision}
    return save(
        arrays, {_KEY: json.dumps(record), "setting": describe(steering.setting), **readable}
    )


def read_file(location: str | os.PathLike[str]) -> SteeringFile:
    if isinstance(location, Steering):
        raise ItivizError("This needs a steering file. Write one with `itiviz.save_steering`.")
    if not os.path.isfile(path := Path(os.path.expanduser(location))):
        raise ItivizError(f"No steering file {str(path)[:200]!r}.")
    limits.check_size(path.name, path.stat().st_size)
    try:
        with safe_open(path, framework="numpy") as file:
            record = json.loads(file.metadata()[_KEY])
            if record["format"] > FORMAT:
                raise ItivizError(
                    f"{path.name} is in format {record['format']} and this itiviz reads up to "
                    f"{FORMAT}. Upgrade itiviz."
                )
            names = file.keys()
            return _parsed(record, {name: file.get_tensor(name) for name in names})
    except (OSError, SafetensorError, LookupError, TypeError, ValueError) as error:
        raise ItivizError(f"{path.name} is not an itiviz steering file, or is damaged.") from error


def _spread(
    heads: tuple[Head, ...], shifts: Floats, shape: tuple[int, ...], signature: Floats
) -> Floats:
    """(layer, head, head_dim) from the stored heads' own (head, head_dim)."""
    if (shape[:2], (len(heads), shape[2])) != (signature.shape[:2], shifts.shape):
        raise ValueError("The arrays do not fit the shape.")
    if not (heads and np.isfinite(shifts).all() and np.isfinite(signature).all()):
        raise ValueError("The arrays hold no usable numbers.")
    unit = np.zeros(shape, dtype=np.float32)
    for head, shift in zip(heads, shifts, strict=True):
        unit[head] = shift
    return unit


def _parsed(record: dict[str, Any], arrays: dict[str, Floats]) -> SteeringFile:
    """Format 1 has no checksum, and one shift that serves both signs of α."""
    setting, shape, signature = record["setting"], tuple(record["shape"]), arrays["signature"]
    heads = tuple(map(Head.parse, map(str, setting["heads"])))
    unit = _spread(heads, arrays["unit_shift"], shape, signature)
    if record["format"] == 1:
        false_unit = -unit
    elif record["crc32"] == tensors.checksum(arrays):
        false_unit = _spread(heads, arrays["false_shift"], shape, signature)
    else:
        raise ValueError("The arrays have changed.")
    return SteeringFile(
        model=ModelRef(str(record["model"]["name"]), str(record["model"]["revision"])),
        alpha=float(setting["alpha"]),
        heads=heads,
        k=int(setting["k"]),
        direction=str(setting["direction"]),
        selection=str(setting["selection"]),
        study_id=str(record["study"]["id"]),
        kl=float(record["kl"]),
        unit=unit,
        false_unit=false_unit,
        signature=signature,
        full_precision=bool(record["full_precision"]),
    )
