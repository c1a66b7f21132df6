"""Copying a study to another cache, such as from a GPU machine's to a laptop's.

A study is the saved analysis of one model on one data set. It consists of the model's activations,
in several files ("shards"), and of a folder, `study.home`, with what was fitted to them, the data's
rows, a manifest that describes it, and any results of evaluations.

The copy is merged with whatever is there. No intact file is replaced, and no damaged one is sent.
"""

from pathlib import Path

from itiviz.cache import kinds, locks, permissions, store
from itiviz.cache.entry import Entry
from itiviz.core.errors import ItivizError, first_line
from itiviz.probing.study.saved import open_study
from itiviz.probing.study.study import ARRAYS, MANIFEST, ROWS, Study
from itiviz.steering.evaluation.sweeps import merged
from itiviz.steering.results.kinds import Sweep
from itiviz.steering.results.saved import find_result


def copy_study(study_id: str, cache: Path) -> list[str]:
    """Copy a study with its activations and results.

    Returns the names of the damaged files that were left out. Raises if the study needs one.
    """
    study = open_study(study_id)
    this_cache = store.folder()
    if cache.resolve() == this_cache.resolve():
        raise ItivizError(f"{cache} is this cache. Name another folder.")
    with study.in_use():
        # The manifest is copied last, as it marks a study complete.
        required = list(study.activations.shards())
        required += [study.home / ARRAYS, study.home / ROWS, study.home / MANIFEST]
        for path in required:
            if not _is_intact(path):
                raise store.damaged(path)
        optional = [path for path in _files_to_copy(study) if path not in required]
        damaged = [path for path in optional if not _is_intact(path)]
        intact = [path for path in optional if path not in damaged]

        permissions.close_cache(cache)  # Only its owner may read the other cache.
        try:
            # Whoever builds the same study in the other cache takes this lock too.
            with locks.locked(study.activations.key, cache=cache):
                for path in intact + required:
                    _merge(path, cache / path.relative_to(this_cache), cache)
        except (OSError, store.UnwritableError) as error:
            cause = first_line(error.__cause__ or error)
            raise ItivizError(f"Cannot copy the study to {cache}: {cause}") from error
    return [path.name for path in damaged]


def _files_to_copy(study: Study) -> list[Path]:
    """List the files of a study's folder, except for those in `measurements/`.

    Those are cached scores, from which new results are put together. Another device rounds
    differently, and a result must not mix scores from two devices.
    """
    return [
        path
        for path in study.home.rglob("*")
        if path.suffix in (".json", ".safetensors") and path.parent.name != "measurements"
    ]


def _is_intact(path: Path) -> bool:
    return Entry(kinds.STUDIES, path).is_intact()


def _merge(source: Path, target: Path, cache: Path) -> None:
    """Copy a file, unless the other cache has it intact.

    A sweep is a grid search, whose file gains scores as it goes. If both caches have the same
    sweep, the other cache's file gets the scores of both.
    """
    with locks.locked(target.stem, cache=cache):  # A sweep running there takes this lock too.
        if not _is_intact(target):
            store.write_bytes(target, source.read_bytes())
        elif source.name.startswith(Sweep.kind):
            their_sweep = find_result(Sweep, target)
            if their_sweep:
                both = merged(their_sweep, find_result(Sweep, source))
                Entry(kinds.RESULTS, target).save(both)
