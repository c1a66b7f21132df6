"""Saved results: the JSON files in a study's `results` folder, and the keys that name them.

A file's key covers all that its figures depend on, so a result is shown again only for the same
request on the same data.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from itiviz.cache import keys, kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.cache.records import NewerFormatError
from itiviz.data import catalog
from itiviz.migration.keys import unless_default
from itiviz.models.causal.texts import FEW_SHOT_PRIMER, qa_text, writing_prompt
from itiviz.probing.study import refits
from itiviz.probing.study.study import Study
from itiviz.steering.directions import pointwise
from itiviz.steering.directions.table import DIRECTIONS
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.judging.judges import judge_id, judge_version
from itiviz.steering.results.kinds import KINDS, Result, as_json

R = TypeVar("R", bound=Result)
_PRECISIONS = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class Request(Generic[R]):
    """What the user asked for, from which the result's file name follows.

    Attributes:
        kind: The class of the result.
        study: The study that it is saved with.
        key_parts: The values that identify it. Exactly one of them is its `Protocol`.
        uses: The names of the directions and selections that it depends on.
    """

    kind: type[R]
    study: Study
    key_parts: tuple[object, ...]
    uses: Collection[str]

    @property
    def protocol(self) -> Protocol:
        return next(part for part in self.key_parts if isinstance(part, Protocol))

    def entry(self, digests: Sequence[str | None], precision: str) -> Entry:
        """Return the result's entry, given hashes of the protocol's files and the model's dtype."""
        protocol = self.protocol
        protocol_key = fingerprint(
            as_json(protocol.conditions),
            digests,
            judge_id(protocol.judge),
            *unless_default(*self._other_dependencies(precision)),
        )
        parts = [protocol_key if part is protocol else part for part in self.key_parts]
        return result_entry(self.study, self.kind, parts)

    def _other_dependencies(self, precision: str) -> list[object]:
        """List what changes the figures, though the user did not name it. None does not apply."""
        protocol = self.protocol
        dependencies: list[object] = [
            None if precision == self.study.precision else precision,
            None if protocol.text else catalog.general_text(),
            catalog.builtin_digests(protocol.on),
            (qa_text("?", "."), FEW_SHOT_PRIMER, writing_prompt("?", primer=True)),  # The prompts.
            judge_version(protocol.judge),
            pointwise.SETTINGS if "points" in self.uses else None,
        ]
        fits = refits.unfitted_folds(self.study) if protocol.folds else [self.study]
        for name, direction in DIRECTIONS.items():
            if name in self.uses:
                dependencies.extend(direction.version(fit) for fit in fits)
        if protocol.writing_system != protocol.system:
            dependencies.append(protocol.writing_system)
        return dependencies

    def known(self) -> R | None:
        """Return the saved result for the protocol's files as they are now, or None.

        It is the newest in any precision, so that a study copied from a GPU shows its results.
        """
        digests = self.protocol.digests()
        results = []
        for precision in _PRECISIONS:
            result = find_result(self.kind, self.entry(digests, precision).path)
            if result is not None:
                results.append(result)
        return max(results, key=lambda result: result.created, default=None)


def result_entry(study: Study, kind: type[Result], key_parts: object) -> Entry:
    return study.shared_entry(kinds.RESULTS, f"results/{kind.kind}-{fingerprint(key_parts)}.json")


def find_result(kind: type[R], path: Path) -> R | None:
    """Read a result. One that is missing or damaged is None."""
    try:
        return msgspec.convert(Entry(kinds.RESULTS, path).load(), kind)
    except msgspec.ValidationError:
        return None


def results_by_id(study: Study) -> dict[str, Result | None]:
    """Return a study's results by file name, newest first. One that cannot be read is None."""
    results = []
    for path in (study.home / "results").glob("*-*.json"):
        # A file that has only just been written has no stamp yet. A new object forces a read.
        stamp = keys.stamp(path) or object()
        results.append((path.stem, _read_once(path, stamp)))
    results.sort(key=lambda pair: pair[1].created if pair[1] else "")
    return dict(reversed(results))


@lru_cache(maxsize=64)
def _read_once(path: Path, stamp: object) -> Result | None:
    """Read a result, or None if a later itiviz wrote it. `stamp` changes when the file does."""
    kind, _, _ = path.name.partition("-")
    if kind not in KINDS:
        return None
    try:
        return find_result(KINDS[kind], path)
    except NewerFormatError:
        return None


def saved_results(study: Study) -> list[Result]:
    """Return a study's readable results, newest first."""
    return [result for result in results_by_id(study).values() if result is not None]
