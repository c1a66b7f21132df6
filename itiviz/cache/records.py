"""Reading and writing records, which are the cache's JSON files.

Each holds one dict, to which two fields are added: "format", the version of the file's layout, and
"crc32", a checksum of the dict. Most code reaches these files through `entry.Entry`.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from itiviz.cache import budget, store
from itiviz.core.errors import DamagedFileError, ItivizError
from itiviz.migration.files import predates_checksums

FORMAT = 2


class NewerFormatError(ItivizError):
    """A record is from a later itiviz, so it is neither read nor replaced."""


def checksum(record: object) -> int:
    return zlib.crc32(json.dumps(record).encode())


def check_format(name: object, file_format: int, newest_readable: int) -> None:
    """Raise NewerFormatError if a file's format is too new. The message calls the file `name`."""
    if file_format > newest_readable:
        raise NewerFormatError(
            f"{name} is in format {file_format} and this itiviz reads up to {newest_readable}. "
            "Upgrade itiviz."
        )


def write(path: Path, record: Mapping[str, Any]) -> None:
    """Write the record atomically, and count it towards the cache's size limit."""
    header = {"format": FORMAT, "crc32": checksum(dict(record))}
    store.write_bytes(path, json.dumps({**header, **record}).encode())
    budget.count(path)


def read(path: Path) -> dict[str, Any]:
    """Return the record without its header. Raises DamagedFileError if it is missing or damaged."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        file_format = int(record.pop("format"))
        check_format(path, file_format, FORMAT)
        if predates_checksums(file_format, record):  # The first release wrote no checksum.
            return record
        saved_checksum = record.pop("crc32")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise store.damaged(path) from error
    if saved_checksum != checksum(record):
        raise store.damaged(path)
    return record


def find(path: Path) -> dict[str, Any] | None:
    """Return the record, or None if it is missing or damaged."""
    try:
        return read(path)
    except DamagedFileError:
        return None


def readable(paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
    """Yield the records that can be read, so that one bad file does not hide a whole list."""
    for path in paths:
        try:
            yield read(path)
        except (NewerFormatError, DamagedFileError):
            continue
