"""Recognising a local model folder by the hash that the first release ("format 1") gave it.

A folder's revision is a hash of its files. It is part of the id of each study, which is the saved
analysis of that model on one data set. Format 1 hashed only 4 MB of samples from each file, and
today all of the file is hashed. So the same folder has two revisions, and its old studies are found
only under the old one.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint

_SAMPLES = 256
_SAMPLE_BYTES = 16_384


def sampled_digest(path: Path) -> str:
    """Hash evenly spaced samples of a file, as format 1 did."""
    size = path.stat().st_size
    step = max(_SAMPLE_BYTES, size // _SAMPLES)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for offset in range(0, size, step):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def is_old_revision(
    folder: str,
    files: Sequence[Path],
    saved_revision: str,
    current_revision: str,
    unchanged_since: float = math.inf,
) -> bool:
    """Tell whether `saved_revision` is format 1's revision of the folder's present files.

    Samples can miss an edit, so there are two more conditions. No file may be newer than the time
    `unchanged_since`. And the files' full hash, `current_revision`, must be what it was when this
    old revision was first recognised. That first hash is saved in the cache.
    """
    sampled = [(file.name, file.stat().st_size, sampled_digest(file)) for file in files]
    if saved_revision != f"files:{fingerprint(sampled)}":
        return False
    if any(file.stat().st_mtime >= unchanged_since for file in files):
        return False
    entry = Entry.for_inputs(kinds.DIGESTS, {"name": folder, "revision": saved_revision})
    first_seen = entry.load_or_compute(lambda: {"value": current_revision})
    return bool(first_seen["value"] == current_revision)


def revision_for_studies(
    folder: str,
    files: Sequence[Path],
    current_revision: str,
    saved_studies: Iterable[tuple[str, str]],
) -> str:
    """Choose the revision under which to look for a folder's studies, and to build new ones.

    `saved_studies` has the (revision, ISO time of building) of each study of this folder, newest
    first. The folder keeps a format-1 revision, and so its studies, until its files change.
    """
    for revision, created in saved_studies:
        built_at = datetime.fromisoformat(created).timestamp()
        if revision == current_revision:
            return revision
        if is_old_revision(folder, files, revision, current_revision, unchanged_since=built_at):
            return revision
    return current_revision
