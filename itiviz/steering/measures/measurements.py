"""Figures that need the model, kept beside the study so that each is measured once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from itiviz.cache import kinds, records, store
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.migration.keys import unless_default
from itiviz.models.handles import Handle
from itiviz.steering.measures.questions import Question
from itiviz.steering.shifts import Steering

CHUNK = 32


def shift_key(steering: Steering) -> str:
    """The same for any two steerings that do the same to the same model."""
    return fingerprint(steering.model, steering.intervention().key)


def _path(steering: Steering, what: Sequence[object], any_precision: bool = False) -> Path:
    study, arithmetic = steering.study, None
    if not any_precision:
        arithmetic = Handle("causal", steering.model).precision
    key = fingerprint(
        *what, *unless_default(None if study and study.precision == arithmetic else arithmetic)
    )
    return (study.home if study else store.folder("calls")) / "measurements" / f"{key}.json"


def _read(path: Path) -> Any:
    return (records.find(path) or {}).get("value")


def _kept(steering: Steering, path: Path, measure: Callable[[], Any]) -> Any:
    value = _read(path)
    if value is not None:
        return value
    if steering.study is None:  # Kept only to save time, so a full cache costs no answer.
        value = measure()
        Entry(kinds.FILE_MEASUREMENTS, path).save_if_possible({"value": value})
        return value
    with steering.study.in_use():
        value = measure()
        records.write(path, {"value": value})
    return value


def recall(steering: Steering, what: object, *, any_precision: bool = False) -> Any:
    """The stored value or None. `what` names the figure and all else that it depends on."""
    return _read(_path(steering, (shift_key(steering), what), any_precision))


def measured(
    steering: Steering, what: object, measure: Callable[[], Any], *, any_precision: bool = False
) -> Any:
    return _kept(steering, _path(steering, (shift_key(steering), what), any_precision), measure)


def _chunks(
    steering: Steering, what: object, questions: Sequence[Question]
) -> Iterator[tuple[Path, Sequence[Question]]]:
    key = shift_key(steering)
    for start in range(0, len(questions), CHUNK):
        chunk = questions[start : start + CHUNK]
        yield _path(steering, (key, what, [astuple(question) for question in chunk])), chunk


def is_measured(steering: Steering, what: object, questions: Sequence[Question]) -> bool:
    return all(_read(path) for path, _ in _chunks(steering, what, questions))


def measured_each(
    steering: Steering,
    what: object,
    questions: Sequence[Question],
    measure: Callable[[Sequence[Question]], Iterable[Any]],
    report: Callable[[int], None],
) -> list[Any]:
    """One value for each question. They are stored in chunks, so that stopped work resumes."""
    values: list[Any] = []

    def reported(chunk: Sequence[Question]) -> list[Any]:
        found: list[Any] = []
        report(len(values))
        for value in measure(chunk):
            found.append(value)
            if len(found) < len(chunk):
                report(len(values) + len(found))
        return found

    for path, chunk in _chunks(steering, what, questions):
        values += _kept(steering, path, partial(reported, chunk))
    return values
