"""Keeps uploaded files, and users' settings for reading a file, in itiviz's cache folder.

An upload is a file that a visitor sent through the app. It is stored whole, with a record of whose
it is.

A `FileMapping` holds a user's settings for reading a table, such as which column has the questions.
A file together with a mapping is called a mapped file. It is never copied. It gets a stand-in,
which is a placeholder of the same name, with a record beside it that holds the original's path and
the mapping. Any function that takes a path can thus take a mapped file: it calls `original` for the
path of the real bytes and `mapping_of` for the mapping.

Each upload and each stand-in has a folder of its own under `uploads/`.
"""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from itiviz.cache import kinds, records, store
from itiviz.cache.digests import file_digest
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import ItivizError, encodable
from itiviz.data.files.mapping import FileMapping

UPLOAD_RECORD = "upload.record"
MAPPING_RECORD = "columns.mapping"
_STAND_IN = f"This stands in for the file that {MAPPING_RECORD} names. Only itiviz can read it.\n"


class RemovedUploadError(ItivizError):
    """An uploaded or mapped file is gone. What was built from it still opens."""


@dataclass(frozen=True)
class Upload:
    """The record of an uploaded file.

    Attributes:
        key: The name of its folder.
        name: The file's name.
        owner: The `owner_key` of the visitor who sent it.
        is_document: Whether it is a document to check facts against, and not a data set.
        added: When it was uploaded, in seconds since the epoch.
        mapped: The folder name of the stand-in through which it is read, if it has one.
        is_question_list: Whether it is a list of questions to check for false assumptions.
    """

    key: str
    name: str
    owner: str = ""
    is_document: bool = False
    added: float = 0.0
    mapped: str = ""
    is_question_list: bool = False

    @property
    def path(self) -> Path:
        return store.path_of(kinds.UPLOADS, self.key, self.name)

    @property
    def readable(self) -> Path:
        """The path to read it by: that of its stand-in while it has one, and otherwise its own."""
        stand_in = store.path_of(kinds.UPLOADS, self.mapped, self.name)
        return stand_in if self.mapped and stand_in.is_file() else self.path

    def read_as(self, path: Path) -> None:
        """Save `path` as the one to read this upload by, so that its mapping outlasts the visit.

        `path` is that of a stand-in, or the upload's own to go back to having no mapping.
        """
        if path != self.readable and self.path.is_file():
            replace(self, mapped=path.parent.name).save()

    def save(self) -> None:
        _beside(self.path, UPLOAD_RECORD).save(asdict(self))


def owner_key(visitor: str) -> str:
    """Hash a visitor's id. The id works like a password to their files, so it is never stored."""
    return fingerprint("visitor", visitor) if visitor else ""


def save_upload(name: str, content: bytes, visitor: str = "", *, is_document: bool = False) -> Path:
    """Store a file, and return its path.

    Each visitor gets a copy of their own, so that none can remove another's.
    """
    limits.check_size(name, len(content))
    name = encodable(Path(name).name)
    owner = owner_key(visitor)
    digest = hashlib.sha256(content).hexdigest()
    key = fingerprint(digest, name, owner, is_document)
    upload = Upload(key, name, owner, is_document, added=time.time())
    if not find(upload.path):
        upload.save()  # First, so that no file is ever there without its owner.
    if not upload.path.is_file() or file_digest(upload.path) != digest:
        store.write_bytes(upload.path, content)
    return upload.path


def find(path: Path) -> Upload | None:
    """The record of the upload at this path, or None if there is none, as for a stand-in."""
    record = _beside(path, UPLOAD_RECORD).load()
    return msgspec.convert(record, Upload) if record else None


def folders() -> list[Path]:
    """The folders of all uploads and stand-ins."""
    return sorted(store.paths_of(kinds.UPLOADS))


def file_in(folder: Path) -> Path | None:
    """A folder's upload or stand-in, or None if the folder is half written or half removed."""
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            if path.name not in (UPLOAD_RECORD, MAPPING_RECORD) and path.suffix != ".tmp":
                return path
    return None


def documents_of(visitor: str) -> list[Upload]:
    """The documents that this visitor has uploaded, the oldest first."""
    return [upload for upload in _owned_by(visitor) if upload.is_document]


def question_lists_of(visitor: str) -> list[Upload]:
    """The lists of questions that this visitor has uploaded, the oldest first."""
    return [upload for upload in _owned_by(visitor) if upload.is_question_list]


def mark_as_question_list(path: Path) -> None:
    """Record that the upload at this path is one that `question_lists_of` returns."""
    upload = find(path)
    if upload:
        replace(upload, is_question_list=True).save()


def _owned_by(visitor: str) -> list[Upload]:
    owner = owner_key(visitor)
    owned = []
    for record in records.readable(folder / UPLOAD_RECORD for folder in folders()):
        upload = msgspec.convert(record, Upload)
        if upload.owner == owner:
            owned.append(upload)
    return sorted(owned, key=lambda upload: upload.added)


def mapped(path: Path, mapping: FileMapping) -> Path:
    """Make a stand-in for the file with this mapping, and return the stand-in's path.

    An empty mapping needs no stand-in, so the file's own path is returned.
    """
    source = Path(os.path.abspath(original(path)))
    if mapping == mapping_of(source):
        return source
    record = {**mapping.given, "original": str(source)}
    stand_in = store.path_of(kinds.UPLOADS, fingerprint(record), encodable(source.name))
    if not (stand_in.is_file() and _beside(stand_in, MAPPING_RECORD).is_intact()):
        _beside(stand_in, MAPPING_RECORD).save(record)
        store.write_bytes(stand_in, _STAND_IN.encode())
    return stand_in


def original(path: Path) -> Path:
    """The file that holds a path's bytes. That is the path itself, unless it is a stand-in."""
    return Path(_mapping_record(path).get("original", path))


def mapping_of(path: Path) -> FileMapping:
    """The mapping that a stand-in carries. For any other path it is the empty mapping."""
    return msgspec.convert(_mapping_record(path), FileMapping)


def _mapping_record(path: Path) -> dict[str, Any]:
    entry = _beside(path, MAPPING_RECORD)
    return entry.read() if os.path.isfile(entry.path) else {}


def _beside(path: Path, record_name: str) -> Entry:
    """Return the cache entry of a record that lies in the same folder as a file."""
    return Entry(kinds.UPLOADS, path.parent / record_name)


def check_present(data: str) -> None:
    """Refuse the path of an upload or a stand-in whose file is gone. Other paths pass."""
    if not is_upload(data):
        return
    path = Path(data)
    if not os.path.isfile(path):
        raise RemovedUploadError(
            f"The uploaded or mapped {path.name} has been removed. Give the file again."
        )
    if not os.path.isfile(original(path)):
        raise RemovedUploadError(f"{original(path)} has been moved or removed. Give it again.")


def is_upload(data: str) -> bool:
    """Whether the path is that of an upload or a stand-in."""
    return Path(data).is_relative_to(store.path_of(kinds.UPLOADS))


def short_name(data: str) -> str:
    """The name to show for a data set or a path. An upload or a stand-in shows no folders."""
    if not is_upload(data):
        return encodable(data)
    with suppress(ItivizError):
        if not is_upload(str(original(Path(data)))):
            return encodable(f"{Path(data).name} (mapped)")
    return encodable(f"{Path(data).name} (uploaded)")
