"""Uploaded and mapped files. Each is kept under its content's hash, so a path stands for it."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from itiviz.cache import records, store
from itiviz.cache.keys import fingerprint
from itiviz.core import limits

_MAPPING = "columns.mapping"


def keep(name: str, content: bytes, columns: Mapping[str, str] | None = None) -> Path:
    """`columns` goes from our column names to the file's, and holds whenever the copy is read."""
    limits.check_size(name, len(content))
    key = fingerprint(hashlib.sha256(content).hexdigest(), dict(columns or {}))
    path = store.folder("uploads", key, Path(name).name)
    if columns:
        records.write(path.with_name(_MAPPING), {"columns": dict(columns)})
    if not path.is_file():
        store.write_bytes(path, content)
    return path


def mapping_of(path: Path) -> dict[str, str]:
    beside = path.parent / _MAPPING
    return dict(records.read(beside)["columns"]) if os.path.isfile(beside) else {}


def is_upload(data: str) -> bool:
    return Path(data).is_relative_to(store.folder("uploads"))


def short_name(data: str) -> str:
    return Path(data).name if is_upload(data) else data
