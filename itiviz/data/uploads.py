"""Uploaded and mapped files. Each is kept under its content's hash, so a path stands for it."""

import hashlib
import os
from pathlib import Path

import msgspec

from itiviz.cache import keys, records, store
from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data.files.mapping import FileMapping

_MAPPING = "columns.mapping"


class RemovedUploadError(ItivizError):
    """What was built from it still opens."""


def keep(name: str, content: bytes, mapping: FileMapping | None = None) -> Path:
    """The `mapping` holds whenever the copy is read."""
    limits.check_size(name, len(content))
    given = dict((mapping or FileMapping()).given)
    columns = dict(given.pop("columns", {}))
    key = fingerprint(hashlib.sha256(content).hexdigest(), columns, added=[given or None])
    path = store.folder("uploads", key, encodable(Path(name).name))
    if columns or given:
        records.write(path.with_name(_MAPPING), {"columns": columns, **given})
    if not path.is_file() or keys.digest(path) != hashlib.sha256(content).hexdigest():
        store.write_bytes(path, content)
    return path


def original(path: Path) -> Path:
    """The file that holds a path's bytes. A mapped file only stands in for it."""
    beside = path.parent / _MAPPING
    record = records.read(beside) if os.path.isfile(beside) else {}
    return Path(record.get("original", path))


def mapping_of(path: Path) -> FileMapping:
    beside = path.parent / _MAPPING
    return msgspec.convert(records.read(beside) if os.path.isfile(beside) else {}, FileMapping)


def check_present(data: str) -> None:
    if is_upload(data) and not os.path.isfile(data):
        raise RemovedUploadError(
            f"The uploaded {Path(data).name} has been removed. Upload it again."
        )


def is_upload(data: str) -> bool:
    return Path(data).is_relative_to(store.folder("uploads"))


def short_name(data: str) -> str:
    return encodable(f"{Path(data).name} (uploaded)" if is_upload(data) else data)
