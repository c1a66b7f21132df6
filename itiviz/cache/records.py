"""JSON files with a format version and, since format 2, a checksum."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from itiviz.cache import budget, store
from itiviz.core.errors import DamagedFileError, ItivizError

FORMAT = 2
T = TypeVar("T")


class NewerFormatError(ItivizError):
    """A record is from a later itiviz, so it is neither read nor replaced."""


def checksum(record: object) -> int:
    return zlib.crc32(json.dumps(record).encode())


def check_format(name: object, found: int, known: int) -> None:
    if found > known:
        raise NewerFormatError(
            f"{name} is in format {found} and this itiviz reads up to {known}. Upgrade itiviz."
        )


def write(path: Path, record: Mapping[str, Any]) -> None:
    header = {"format": FORMAT, "crc32": checksum({**record})}
    store.write_bytes(path, json.dumps({**header, **record}).encode())
    budget.count(path)


def read(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        check_format(path, version := int(record.pop("format")), FORMAT)
        if (version != 1 or "crc32" in record) and record.pop("crc32") != checksum(record):
            raise store.damaged(path)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise store.damaged(path) from error
    return record


def find(path: Path) -> dict[str, Any] | None:
    """The record, or None where it has to be made (again)."""
    try:
        return read(path)
    except DamagedFileError:
        return None


def readable(paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
    """For listings, in which a damaged or newer record must not hide the others."""
    for path in paths:
        with suppress(NewerFormatError, DamagedFileError):
            yield read(path)


def remember(path: Path, record: Mapping[str, Any]) -> None:
    """`write` for what only saves time, which a full or read-only cache can do without."""
    with suppress(store.UnwritableError):
        write(path, record)


def kept(path: Path, make: Callable[[], T]) -> T:
    """The remembered value, which is made first if there is none."""
    if not (record := find(path)):
        remember(path, record := {"value": make()})
    return cast(T, record["value"])
