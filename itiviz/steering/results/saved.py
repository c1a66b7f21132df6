"""Where a study's results are kept, and what identifies each."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from itiviz.cache import keys, records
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
    """`asked` holds the protocol among its parts. `uses` names the directions and selections."""

    kind: type[R]
    study: Study
    asked: tuple[object, ...]
    uses: Collection[str]

    @property
    def protocol(self) -> Protocol:
        return next(part for part in self.asked if isinstance(part, Protocol))

    def path(self, digests: Sequence[str | None], precision: str) -> Path:
        study, protocol = self.study, self.protocol
        fits = refits.unfitted_folds(study) if protocol.folds else [study]
        added = (
            None if precision == study.precision else precision,
            None if protocol.text else catalog.general_text(),
            catalog.builtin_digests(protocol.on),
            (qa_text("?", "."), FEW_SHOT_PRIMER, writing_prompt("?", primer=True)),
            judge_version(protocol.judge),
            pointwise.SETTINGS if "points" in self.uses else None,
            *(
                d.version(fit)
                for name, d in DIRECTIONS.items()
                if name in self.uses
                for fit in fits
            ),
            None if protocol.writing_system == protocol.system else protocol.writing_system,
        )
        conditions = as_json(protocol.conditions), digests, judge_id(protocol.judge)
        key = fingerprint(*conditions, *unless_default(*added))
        return result_path(study, self.kind, [key if p is protocol else p for p in self.asked])

    def known(self) -> R | None:
        """For the files as they are now. The newest from any device, so that a copy shows too."""
        digests = self.protocol.digests()
        found = (find_result(self.kind, self.path(digests, precision)) for precision in _PRECISIONS)
        return max(filter(None, found), key=lambda result: result.created, default=None)


def result_path(study: Study, kind: type[Result], asked: object) -> Path:
    return study.home / "results" / f"{kind.kind}-{fingerprint(asked)}.json"


def find_result(kind: type[R], path: Path) -> R | None:
    """None where it is missing or damaged."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(records.find(path), kind)
    return None


def results_by_id(study: Study) -> dict[str, Result | None]:
    """Newest first. One that is damaged, or from a later itiviz, is None."""
    paths = (study.home / "results").glob("*-*.json")
    found = {path.stem: _listed(path, keys.stamp(path) or object()) for path in paths}
    return dict(sorted(found.items(), key=lambda item: getattr(item[1], "created", ""))[::-1])


@lru_cache(maxsize=64)
def _listed(path: Path, stamp: object) -> Result | None:
    with suppress(NewerFormatError, KeyError):
        return find_result(KINDS[path.name.partition("-")[0]], path)
    return None


def saved_results(study: Study) -> list[Result]:
    return list(filter(None, results_by_id(study).values()))
