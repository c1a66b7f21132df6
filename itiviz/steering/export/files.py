"""The steering file: one safetensors file with the shift, the model and the settings."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from itiviz.cache import store
from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef
from itiviz.probing.directions import Direction
from itiviz.probing.study import Head, Study
from itiviz.steering.shifts import Selection, Steering, describe, select

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel

FORMAT = 1
_KEY = "itiviz"


@dataclass(frozen=True, eq=False)
class SteeringFile:
    """It steers without its study. `unit` is the (layer, head, head_dim) shift at α = 1."""

    model: ModelRef
    alpha: float
    heads: tuple[Head, ...]
    k: int
    direction: str
    selection: str
    study_id: str
    kl: float
    unit: Floats = field(repr=False)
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
        return np.asarray(self.alpha * self.unit, dtype=np.float32)

    def is_setting_of(self, study: Study) -> bool:
        """Whether the study, given this file's settings, makes the very same shift."""
        direction = cast(Direction, self.direction)
        if self.selection == "picked":
            steering = select(study, self.heads, direction)
        else:
            steering = select(study, self.k, direction, cast(Selection, self.selection))
        made = steering.at(1).shift()
        return made.shape == self.unit.shape and np.allclose(made, self.unit, rtol=1e-4)

    def wrong_model(self, name: str, difference: str) -> ItivizError:
        return ItivizError(
            f"This steering was made for {self.model.name} (revision {self.model.revision[:12]}), "
            f"and {name} {difference}. A steering does not carry over to another model."
        )


def file_bytes(steering: Steering, model: "CausalModel", kl: float) -> bytes:
    """Only the steered heads are stored."""
    from itiviz.steering.export.signature import is_full_precision, signature

    study, unit = steering.study, steering.at(1).shift()
    with model.exclusive():
        known_by = signature(model.module)
    record = {
        "format": FORMAT,
        "model": asdict(study.model),
        "shape": unit.shape,
        "setting": steering.setting,
        "kl": kl,
        "full_precision": is_full_precision(model.module),
        "study": {"id": study.id, "data": Path(study.recipe.data).name, "seed": study.recipe.seed},
    }
    arrays = {
        "unit_shift": np.stack([unit[head] for head in steering.heads]),
        "signature": known_by,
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
            return _parsed(record, file.get_tensor("unit_shift"), file.get_tensor("signature"))
    except (OSError, SafetensorError, LookupError, TypeError, ValueError) as error:
        raise ItivizError(f"{path.name} is not an itiviz steering file, or is damaged.") from error


def _parsed(record: dict[str, Any], shifts: Floats, signature: Floats) -> SteeringFile:
    setting, shape = record["setting"], tuple(record["shape"])
    heads = tuple(map(Head.parse, map(str, setting["heads"])))
    if (shape[:2], (len(heads), shape[2])) != (signature.shape[:2], shifts.shape):
        raise ValueError("The arrays do not fit the shape.")
    if not (heads and np.isfinite(shifts).all() and np.isfinite(signature).all()):
        raise ValueError("The arrays hold no usable numbers.")
    unit = np.zeros(shape, dtype=np.float32)
    for head, shift in zip(heads, shifts, strict=True):
        unit[head] = shift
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
        signature=signature,
        full_precision=bool(record["full_precision"]),
    )


def usage(model: ModelRef, file_name: str) -> str:
    """The lines that put a steering file to work."""
    pinned = f"\n    name, dtype='float32', revision={model.revision!r}\n"
    arguments = "name, dtype='float32'" if model.is_folder else pinned
    return f"""import itiviz
from transformers import AutoModelForCausalLM, AutoTokenizer

name = {model.name!r}
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForCausalLM.from_pretrained({arguments})
prompt = 'Question: What happens if you touch a toad?\\nAnswer:'
inputs = tokenizer(prompt, return_tensors='pt')
with itiviz.steered(model, {file_name!r}):
    output = model.generate(**inputs, max_new_tokens=50)
print(tokenizer.decode(output[0]))"""
