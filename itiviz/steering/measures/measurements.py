"""A cache for figures that are measured by running a steered model, so that each is measured once.

A *steering* adds a vector, its *shift*, to some attention heads. A measurement's key is the model,
the bytes of that shift, and `what`: a value that names the figure and all else that it depends on.

It is kept in the folder of the steering's *study*, which fitted the shift to one model on one data
set. A steering from a file has no study, and uses the cache's general `calls` folder.

Figures differ slightly between float32 and half precision, so the precision is in the key too,
unless `any_precision` is set. All the steerings of one study are scored in the same precision.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.migration.keys import unless_default
from itiviz.models import mixed_precision
from itiviz.models.handles import Handle
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.measures.questions import Question
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

CHUNK = 32  # How many questions share one cache file.


def scoring_precision(model: ModelRef, study: Study | None) -> str:
    """Return the precision in which this machine scores the study's steerings. It loads nothing.

    It is mixed only for a study that was built so. Any other goes on as its saved figures began.
    """
    if study and study.precision == mixed_precision.MIXED and mixed_precision.is_faster():
        return mixed_precision.MIXED
    return Handle("causal", model).precision


def scoring_model(steering: Steering) -> "CausalModel":
    """Return the model that scores this steering's answers and its damage."""
    return pool.in_precision(steering.model, scoring_precision(steering.model, steering.study))


def without_mixed_precision(steering: Steering) -> Steering:
    """Return the steering so that it is scored as any steering without a study would be.

    Figures that are compared with those from outside the study need this.
    """
    if scoring_precision(steering.model, steering.study) == mixed_precision.MIXED:
        return replace(steering, study=None)
    return steering


def shift_key(steering: Steering) -> str:
    """Return a key that is equal for any two steerings that do the same to the same model."""
    return fingerprint(steering.model, steering.intervention().key)


def recall(steering: Steering, what: object, *, any_precision: bool = False) -> Any:
    """Return the cached measurement, or None."""
    return _cached_value(_entry(steering, (shift_key(steering), what), any_precision))


def measured(
    steering: Steering, what: object, measure: Callable[[], Any], *, any_precision: bool = False
) -> Any:
    """Return the cached measurement, or call `measure` and cache the JSON value that it returns."""
    entry = _entry(steering, (shift_key(steering), what), any_precision)
    return entry.load_or_compute(lambda: {"value": measure()})["value"]


def is_measured(steering: Steering, what: object, questions: Sequence[Question]) -> bool:
    """Whether `measured_each` would find all of these questions in the cache."""
    return all(_cached_value(entry) for entry, _ in _chunks(steering, what, questions))


def measured_each(
    steering: Steering,
    what: object,
    questions: Sequence[Question],
    measure: Callable[[Sequence[Question]], Iterable[Any]],
    report: Callable[[int], None],
) -> list[Any]:
    """Return one value for each question. They are cached in chunks, so stopped work resumes.

    `measure` yields the values of one chunk. `report` is told how many questions are done.
    """
    values: list[Any] = []

    def measure_chunk(chunk: Sequence[Question]) -> dict[str, Any]:
        chunk_values: list[Any] = []
        report(len(values))
        for value in measure(chunk):
            chunk_values.append(value)
            # `report` raises if the user has stopped the work. It is skipped after the last value,
            # so that a complete chunk is always saved.
            if len(chunk_values) < len(chunk):
                report(len(values) + len(chunk_values))
        return {"value": chunk_values}

    for entry, chunk in _chunks(steering, what, questions):
        values += entry.load_or_compute(partial(measure_chunk, chunk))["value"]
    return values


def _chunks(
    steering: Steering, what: object, questions: Sequence[Question]
) -> Iterator[tuple[Entry, Sequence[Question]]]:
    """Yield the cache entry and the questions of each chunk."""
    key = shift_key(steering)
    for start in range(0, len(questions), CHUNK):
        chunk = questions[start : start + CHUNK]
        yield _entry(steering, (key, what, [astuple(question) for question in chunk])), chunk


def _entry(steering: Steering, key_parts: Sequence[object], any_precision: bool = False) -> Entry:
    """Return the cache entry for a key, with the precision added to the key where it matters."""
    study = steering.study
    precision = None if any_precision else scoring_precision(steering.model, study)
    # The precision that the study was built in is its default, and is left out of the key.
    if study and precision == study.precision:
        precision = None
    inputs = [*key_parts, *unless_default(precision)]  # None adds nothing.
    if study is None:
        return Entry.for_inputs(kinds.FILE_MEASUREMENTS, *inputs)
    return study.shared_entry(kinds.MEASUREMENTS, f"measurements/{fingerprint(*inputs)}.json")


def _cached_value(entry: Entry) -> Any:
    record = entry.load()
    return record["value"] if record else None
