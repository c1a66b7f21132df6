"""Titles that tell benchmark runs apart when they read different versions of one document.

A run is one method of finding false assumptions, tried on a sample of labelled questions. Its title
names its documents only by their file names, and `Run.documents` has a hash of what each held.
"""

from collections.abc import Sequence
from dataclasses import replace

from itiviz.assumptions.benchmark.runs import Run


def titles(runs: Sequence[Run]) -> dict[str, str]:
    """Return each run's title by its id, with a version after each document that has several.

    The runs come oldest first, and the versions are numbered in that order.
    """
    versions = _changed_documents(runs)
    by_id = {}
    for run in runs:
        names = []
        for name in run.evidence:
            if name in versions and name in run.documents:
                names.append(f"{name} (version {versions[name].index(run.documents[name]) + 1})")
            else:
                names.append(name)
        by_id[run.id] = replace(run, evidence=names).title
    return by_id


def notices(runs: Sequence[Run]) -> list[str]:
    """Return a warning for each document of which the runs read more than one version."""
    return [
        f"These runs read {len(hashes)} different versions of {name}, so their scores can differ "
        "for that reason. Version 1 was used first."
        for name, hashes in _changed_documents(runs).items()
    ]


def _changed_documents(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return the hashes of each document that has more than one, by its name."""
    hashes_by_name: dict[str, list[str]] = {}
    for run in runs:
        for name, content_hash in run.documents.items():
            hashes = hashes_by_name.setdefault(name, [])
            if content_hash not in hashes:
                hashes.append(content_hash)
    return {name: hashes for name, hashes in hashes_by_name.items() if len(hashes) > 1}
