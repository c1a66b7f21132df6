"""Hashing a file's content, so that the file can be part of a cache key."""

import hashlib
from pathlib import Path

from itiviz.cache import keys, kinds
from itiviz.cache.entry import Entry

_LARGE_BYTES = 4_000_000  # A file up to this size is simply hashed each time.


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a whole file. That of a large file is cached until the file changes."""
    if path.stat().st_size <= _LARGE_BYTES:
        return _sha256(path)
    stamp = keys.stamp(path)  # A hash of the file's path, size and times, which any write changes.
    if stamp is None:  # The file was written so recently that its times cannot be trusted.
        return _sha256(path)
    entry = Entry.at(kinds.DIGESTS, f"{stamp}.json")
    record = entry.load_or_compute(lambda: {"value": _sha256(path)})
    return str(record["value"])


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
