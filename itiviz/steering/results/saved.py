"""Saved results: the JSON files in a study's `results` folder, and the keys that name them.

A *study* is the probes and vectors fitted to one model on one data set. A *result* holds the scores
of that model when those vectors are added to its attention heads. Its `Protocol` is the options of
that evaluation: the questions, the prompts, and the *judge*, a model that grades written answers.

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
from itiviz.models.mixed_precision import MIXED
from itiviz.probing.study import refits
from itiviz.probing.study.study import Study
from itiviz.steering.directions import pointwise
from itiviz.steering.directions.table import DIRECTIONS
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.judging.judges import judge_id, judge_version
from itiviz.steering.results.kinds import KINDS, Result, as_json

R = TypeVar("R", bound=Result)
_PRECISIONS = ("float32", "bfloat16", "float16", MIXED)


@dataclass(frozen=True)
class Request(Generic[R]):
    """What the user asked for, from which the result's file name follows.

    Attributes:
        kind: The class of the result.
        study: The study that it is saved with.
        key_parts: The values that identify it. Exactly one of them is its `Protocol`.
        uses: The names of the methods that it depends on: those that find the vectors (directions,
            such as "mass-mean") and those that choose what is steered (such as "points").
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
            # These count only where they differ from their first values, so older keys stay valid.
            *unless_default(*self._other_dependencies(precision)),
        )
        parts = [protocol_key if part is protocol else part for part in self.key_parts]
        return result_entry(self.study, self.kind, parts)

    def _other_dependencies(self, precision: str) -> list[object]:
        """List what else changes the figures, though the user did not choose it.

        An item is None if it does not apply to this request.
        """
        protocol = self.protocol
        dependencies: list[object] = [
            None if precision == self.study.precision else precision,
            None if protocol.text else catalog.general_text(),  # The built-in text for KL.
            catalog.builtin_digests(protocol.on),  # The files of a built-in set of test questions.
            # The prompts' wording, filled in with a dummy question and answer.
            (qa_text("?", "."), FEW_SHOT_PRIMER, writing_prompt("?", primer=True)),
            judge_version(protocol.judge),
            # The selection "points" steers single coordinates, and chooses them by these settings.
            pointwise.SETTINGS if "points" in self.uses else None,
        ]
        # With cross-validation, each fold has its own vectors. They are only looked up, not fitted.
        fits = refits.unfitted_folds(self.study) if protocol.folds else [self.study]
        for name, direction in DIRECTIONS.items():
            if name in self.uses:
                dependencies.extend(direction.version(fit) for fit in fits)
        # Written answers may get a default system prompt, where the user gave none.
        if protocol.writing_system != protocol.system:
            dependencies.append(protocol.writing_system)
        return dependencies

    def known(self) -> R | None:
        """Return the saved result for the protocol's files as they are now, or None.

        Every precision is tried and the newest result wins, so that a study that was copied from a
        machine with a GPU still shows its results.
        """
        digests = self.protocol.digests()
        results = []
        for precision in _PRECISIONS:
            result = find_result(self.kind, self.entry(digests, precision).path)
            if result is not None:
                results.append(result)
        return max(results, key=lambda result: result.created, default=None)


def result_entry(study: Study, kind: type[Result], key_parts: object) -> Entry:
    """Return the cache entry of a result, whose file is named like `sweep-<hash>.json`."""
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
        # A stamp is a hash of the file's size and times. A file that has only just been written has
        # none yet, and then a new object, which equals no earlier stamp, forces a read.
        stamp = keys.stamp(path) or object()
        results.append((path.stem, _read_once(path, stamp)))
    results.sort(key=lambda pair: pair[1].created if pair[1] else "")
    return dict(reversed(results))


@lru_cache(maxsize=64)
def _read_once(path: Path, stamp: object) -> Result | None:
    """Read a result, or return None if it is damaged or a later itiviz wrote it.

    `stamp` is only there for `lru_cache`: it changes when the file does.
    """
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
