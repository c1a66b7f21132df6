"""Figures that need the model, kept beside the study so that each is measured once."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itiviz.cache import store
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel

LoadModel = Callable[[], "CausalModel"]


def _path(steering: Steering, what: object) -> Path:
    setting = (sorted(steering.heads), steering.direction, float(steering.alpha))
    key = store.fingerprint(what, setting if steering.alpha else None)
    return steering.study.folder / "measurements" / f"{key}.json"


def recall(steering: Steering, what: object) -> Any:
    """The stored value or None. `what` names the figure and all else that it depends on."""
    return (store.find_record(_path(steering, what)) or {}).get("value")


def measured(steering: Steering, what: object, measure: Callable[[], Any]) -> Any:
    value = recall(steering, what)
    if value is None:
        value = measure()
        store.write_record(_path(steering, what), {"value": value})
    return value
