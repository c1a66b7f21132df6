"""Finished and partial results, kept with their study as JSON records."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from itiviz.cache import store
from itiviz.probing.study import Study

Kind = Literal["evaluation", "sweep", "best", "comparison", "baked"]


class Result(Mapping[str, Any]):
    """A read-only mapping with the keys that the command line prints as JSON."""

    def __init__(self, record: Mapping[str, Any]) -> None:
        self._record = dict(record)

    def __getitem__(self, key: str) -> Any:
        return self._record[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._record)

    def __len__(self) -> int:
        return len(self._record)

    def __repr__(self) -> str:
        return f"<{self['kind']}: {self['reading']}>"

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Its tables by name, as rows that `pandas.DataFrame` takes."""
        from itiviz.steering.evaluation.tables import tables

        return tables(self)


def identity(setting: Mapping[str, Any]) -> dict[str, Any]:
    """What a setting has in common across folds, each of which has its own top heads."""
    picked = sorted(setting["heads"]) if setting["selection"] == "picked" else None
    return {**setting, "heads": picked}


def _path(study: Study, kind: Kind, asked: object) -> Path:
    return study.home / "results" / f"{kind}-{store.fingerprint(asked)}.json"


def save(study: Study, kind: Kind, asked: object, record: Mapping[str, Any]) -> Result:
    """`asked` identifies it: running the same request again replaces the result."""
    full = {"kind": kind, "study": study.id, "created": datetime.now(UTC).isoformat(), **record}
    store.write_record(_path(study, kind, asked), full)
    return Result(full)


def find(study: Study, kind: Kind, asked: object) -> Result | None:
    record = store.find_record(_path(study, kind, asked))
    return Result(record) if record else None


def saved_results(study: Study, kind: Kind | None = None) -> list[Result]:
    """Newest first."""
    records = store.readable_records((study.home / "results").glob(f"{kind or '*'}-*.json"))
    return sorted(map(Result, records), key=lambda r: r["created"], reverse=True)
