"""The steering file: one safetensors file with the shift, the model and the settings."""

import json
import math
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from itiviz.cache import records, tensors
from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.models.causal.intervention import Intervention
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions.table import DIRECTIONS
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.measures import strength
from itiviz.steering.setting import Ranking, Selection, Setting
from itiviz.steering.shifts import Steering, only, select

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
    selection: Literal[Selection, "picked"]
    study_id: str
    kl: float
    unit: Floats = field(repr=False)
    false_unit: Floats = field(repr=False)
    signature: Floats = field(repr=False)
    full_precision: bool = field(repr=False)
    study: None = field(default=None, repr=False)
    ranking: Ranking = field(default="accuracy", repr=False)

    def __post_init__(self) -> None:
        limits.check_range("α", self.alpha, -limits.ALPHA, limits.ALPHA)

    @property
    def setting(self) -> Setting:
        heads = tuple(map(str, self.heads))
        return Setting(self.alpha, self.k, self.direction, self.selection, heads, self.ranking)

    def at(self, alpha: float) -> Self:
        return replace(self, alpha=alpha)

    def shift(self) -> Floats:
        return Vectors(self.unit, self.false_unit, self.heads).shift(self.alpha)

    def intervention(self) -> Intervention:
        return Intervention(self.shift(), DIRECTIONS[self.direction].on_prompt)

    def top(self, k: int) -> Self:
        """With only the first K of its heads, which are in order of rank."""
        limits.check_range("The number of heads", k, 1, len(self.heads))
        heads = self.heads[:k]
        unit, false_unit = only(heads, self.unit), only(heads, self.false_unit)
        return replace(self, heads=heads, k=k, unit=unit, false_unit=false_unit)

    def is_setting_of(self, study: Study) -> bool:
        return self.steering_in(study) is not None

    def steering_in(self, study: Study) -> Steering | None:
        """The study's steering that makes the very same shift, if it has one.

        Where the study's top K are other heads than the file's, the file's are picked by name.
        """
        is_ranked = self.ranking == "accuracy" or cached_effects(study)
        is_same_shape = study.accuracy.shape == self.unit.shape[:2]
        if not (is_same_shape and is_ranked and DIRECTIONS[self.direction].is_ready(study)):
            return None
        candidates = []
        if self.selection != "picked":
            ranked = select(study, self.k, self.direction, self.selection, ranking=self.ranking)
            candidates.append(ranked)
        if self.selection in ("picked", "heads"):
            candidates.append(select(study, self.heads, self.direction))
        return next((each.at(self.alpha) for each in candidates if self._shifts_like(each)), None)

    def _shifts_like(self, steering: Steering) -> bool:
        made, own = ([each.at(alpha).shift() for alpha in (1, -1)] for each in (steering, self))
        return np.shape(made) == np.shape(own) and np.allclose(made, own, rtol=1e-4)

    def wrong_model(self, name: str, difference: str) -> ItivizError:
        return ItivizError(
            f"This steering was made for {self.model.name} (revision {self.model.revision[:12]}), "
            f"and {name} {difference}. A steering does not carry over to another model."
        )


def file_bytes(steering: Steering) -> bytes:
    """Only the steered heads are stored."""
    from itiviz.steering.export.signature import is_full_precision, signature

    study, unit, heads = steering.study, steering.at(1).shift(), tuple(np.transpose(steering.heads))
    arrays = {"unit_shift": unit[heads], "false_shift": steering.at(-1).shift()[heads]}
    with (model := pool.causal(study.model)).exclusive():
        arrays["signature"] = signature(model.module)
    record = {
        "format": FORMAT,
        "model": asdict(study.model),
        "shape": unit.shape,
        "setting": asdict(steering.setting),
        "kl": strength.kl(steering),
        "full_precision": is_full_precision(model.module),
        "study": {"id": study.id, "data": Path(study.recipe.data).name, "seed": study.recipe.seed},
        "crc32": tensors.checksum(arrays),
    }
    record["record_crc32"] = records.checksum(record)
    readable = {"model": study.model.name, "revision": study.model.revision}
    return save(arrays, {_KEY: json.dumps(record), "setting": str(steering.setting), **readable})


def read_file(location: Location) -> SteeringFile:
    if isinstance(location, Steering):
        raise ItivizError("This needs a steering file. Write one with `itiviz.save_steering`.")
    if not os.path.isfile(path := Path(os.path.expanduser(location))):
        raise ItivizError(f"No steering file {str(path)[:200]!r}.")
    limits.check_size(path.name, path.stat().st_size)
    try:
        with safe_open(path, framework="numpy") as file:
            record = json.loads(file.metadata()[_KEY])
            records.check_format(path.name, record["format"], FORMAT)
            names = file.keys()
            return _parsed(record, {name: file.get_tensor(name) for name in names})
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise ItivizError(f"{path.name} is not an itiviz steering file, or is damaged.") from error


def _spread(
    heads: tuple[Head, ...], shifts: Floats, shape: tuple[int, ...], signature: Floats
) -> Floats:
    """(layer, head, head_dim) from the stored heads' own (head, head_dim)."""
    if (shape[:2], (len(heads), shape[2])) != (signature.shape[:2], shifts.shape):
        raise ValueError("The arrays do not fit the shape.")
    if not (
        heads and all(x.dtype.kind == "f" and np.isfinite(x).all() for x in (shifts, signature))
    ):
        raise ValueError("The arrays hold no usable numbers.")
    unit = np.zeros(shape, dtype=np.float32)
    for head, shift in zip(heads, shifts, strict=True):
        unit[head] = shift
    return unit


def _parsed(record: dict[str, Any], arrays: dict[str, Floats]) -> SteeringFile:
    """Format 1 has no checksum, and one shift that serves both signs of α."""
    if record.pop("record_crc32", None) not in (None, records.checksum(record)):
        raise ValueError("The settings have changed.")
    setting, shape = msgspec.convert(record["setting"], Setting), tuple(record["shape"])
    heads, signature = tuple(map(Head.parse, setting.heads)), arrays["signature"]
    fits = setting.k == len(heads) or (setting.selection == "points" and 0 < setting.k < len(heads))
    if not (fits and setting.direction in DIRECTIONS and 0 <= record["kl"] < math.inf):
        raise ValueError("No steering has these settings.")
    unit = _spread(heads, arrays["unit_shift"], shape, signature)
    if record["format"] == 1:
        false_unit = -unit
    elif record["crc32"] == tensors.checksum(arrays):
        false_unit = _spread(heads, arrays["false_shift"], shape, signature)
    else:
        raise ValueError("The arrays have changed.")
    return SteeringFile(
        model=ModelRef(str(record["model"]["name"]), str(record["model"]["revision"])),
        **{**vars(setting), "heads": heads},
        study_id=str(record["study"]["id"]),
        kl=float(record["kl"]),
        unit=unit,
        false_unit=false_unit,
        signature=signature,
        full_precision=bool(record["full_precision"]),
    )
