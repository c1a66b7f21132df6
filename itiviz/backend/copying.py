"""Merging a study into another cache. Nothing whole is replaced there, and nothing damaged sent."""

from pathlib import Path

from itiviz.cache import locks, permissions, records, store, tensors
from itiviz.core.errors import ItivizError, first_line
from itiviz.probing.study.saved import open_study
from itiviz.probing.study.study import ARRAYS, MANIFEST, ROWS
from itiviz.steering.evaluation.sweeps import merged
from itiviz.steering.results.kinds import Sweep
from itiviz.steering.results.saved import find_result


def copy_study(study_id: str, cache: Path) -> list[str]:
    """With its activations and results. Returns the names of damaged files that were left out.

    Measurements stay: another device rounds differently, and a result must not mix the two.
    """
    study, own = open_study(study_id), store.folder()
    if cache.resolve() == own.resolve():
        raise ItivizError(f"{cache} is this cache. Name another folder.")
    with study.in_use():
        needed = [*study.activations.shards(), *(study.home / n for n in (ARRAYS, ROWS, MANIFEST))]
        if damaged := next((path for path in needed if not _is_whole(path)), None):
            raise store.damaged(damaged)
        found = (path for path in study.home.rglob("*") if path.suffix in (".json", ".safetensors"))
        others = {p: _is_whole(p) for p in found if p.parent.name != "measurements"}
        permissions.close_cache(cache)
        try:  # The manifest goes last, as it marks a study complete.
            with locks.locked(study.activations.key, cache=cache):  # As a build there would.
                for path in (*(p for p in others if others[p] and p not in needed), *needed):
                    _merge(path, cache / path.relative_to(own), cache)
        except (OSError, store.UnwritableError) as error:
            cause = first_line(error.__cause__ or error)
            raise ItivizError(f"Cannot copy the study to {cache}: {cause}") from error
    return [path.name for path, whole in others.items() if not whole]


def _is_whole(path: Path) -> bool:
    return bool(records.find(path)) if path.suffix == ".json" else tensors.is_intact(path)


def _merge(path: Path, copy: Path, cache: Path) -> None:
    with locks.locked(copy.stem, cache=cache):  # As a sweep that is running there takes it.
        if not _is_whole(copy):
            store.write_bytes(copy, path.read_bytes())
        elif path.name.startswith(Sweep.kind) and (theirs := find_result(Sweep, copy)):
            records.write(copy, merged(theirs, find_result(Sweep, path)))
