"""Figures that need the model, kept beside the study so that each is measured once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from itiviz.cache import store
from itiviz.steering.questions import Question
from itiviz.steering.shifts import Shifting

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

T = TypeVar("T")
LoadModel = Callable[[], "CausalModel"]

CHUNK = 32


def shift_key(steering: Shifting) -> str:
    """The same for any two steerings that do the same to the same model."""
    return store.fingerprint(asdict(steering.model), steering.intervention().key)


def _path(folder: Path, *parts: object) -> Path:
    return folder / f"{store.fingerprint(*parts)}.json"


def _read(path: Path) -> Any:
    return (store.find_record(path) or {}).get("value")


def recall(steering: Shifting, what: object) -> Any:
    """The stored value or None. `what` names the figure and all else that it depends on."""
    return _read(_path(steering.folder, shift_key(steering), what))


def measured(steering: Shifting, what: object, measure: Callable[[], Any]) -> Any:
    path = _path(steering.folder, shift_key(steering), what)
    if (value := _read(path)) is None:
        store.write_record(path, {"value": (value := measure())})
    return value


def measured_each(
    steering: Shifting,
    what: object,
    questions: Sequence[Question],
    measure: Callable[[Sequence[Question]], Iterable[Any]],
    report: Callable[[int], None],
) -> list[Any]:
    """One value for each question. They are stored in chunks, so that stopped work resumes."""
    values, key = list[Any](), shift_key(steering)
    for start in range(0, len(questions), CHUNK):
        chunk = questions[start : start + CHUNK]
        path = _path(steering.folder, key, what, [astuple(question) for question in chunk])
        if (found := _read(path)) is None:
            report(start)
            found = []
            for value in measure(chunk):
                found.append(value)
                if len(found) < len(chunk):
                    report(start + len(found))
            store.write_record(path, {"value": found})
        values += found
    return values


class _UnknownError(Exception):
    pass


def if_known(measure: Callable[[LoadModel], T]) -> T | None:
    """The result, if it can be had from stored measurements alone."""

    def refuse() -> "CausalModel":
        raise _UnknownError

    try:
        return measure(refuse)
    except _UnknownError:
        return None
