"""Keys, folders, locks and JSON records. Every write is atomic."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from itiviz.core import settings
from itiviz.core.errors import DamagedFileError, ItivizError, first_line

FORMAT = 1


class UnwritableError(ItivizError):
    """The cache is full or read-only. What only saves time can go on without it."""


class NewerFormatError(ItivizError):
    """A record is from a later itiviz, so it is neither read nor replaced."""


def fingerprint(*parts: object) -> str:
    """A key for JSON-serialisable content."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def folder(*names: str) -> Path:
    return settings.cache_dir().joinpath(*names)


def folder_size(path: Path) -> int:
    """A job may be renaming files meanwhile."""
    size = 0
    for file in path.rglob("*"):
        with suppress(FileNotFoundError):
            size += file.stat().st_size if file.is_file() else 0
    return size


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(error.strerror or first_line(error)) from error


def remove_folder(name: str) -> None:
    with writing():
        if folder(name).exists():
            shutil.rmtree(folder(name))


def unwritable(cause: str) -> UnwritableError:
    return UnwritableError(
        f"Cannot write to the cache in {settings.cache_dir()}: {cause}. "
        "Fix that, or point ITIVIZ_CACHE at another folder."
    )


def replace_file(path: Path, content: bytes) -> None:
    """The old content stays until the new is whole."""
    temporary = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with writing():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_bytes(path, json.dumps({"format": FORMAT, **record}).encode())


def read_record(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version = int(record.pop("format"))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path) from error
    if version > FORMAT:
        raise NewerFormatError(
            f"{path} is in format {version} and this itiviz reads up to {FORMAT}. Upgrade itiviz."
        )
    return record


def find_record(path: Path) -> dict[str, Any] | None:
    """The record, or None where it has to be made (again)."""
    try:
        return read_record(path)
    except DamagedFileError:
        return None


def readable_records(paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
    """For listings, in which a damaged or newer record must not hide the others."""
    for path in paths:
        with suppress(NewerFormatError):
            if record := find_record(path):
                yield record


def damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path} is missing or damaged. Build the study again to replace it.")


@contextmanager
def locked(key: str, waiting: Callable[[], None]) -> Iterator[None]:
    """Hold `key` against other threads and processes. `waiting` is polled and may raise."""
    lock = FileLock(folder("locks", f"{key}.lock"))
    with writing():
        folder("locks").mkdir(parents=True, exist_ok=True)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                waiting()
    try:
        yield
    finally:
        lock.release()


def if_free(key: str, work: Callable[[], object]) -> bool:
    """Do the work under `key`, unless someone holds that. Says whether it did."""
    lock = FileLock(folder("locks", f"{key}.lock"))
    with writing(), suppress(Timeout):
        folder("locks").mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    if not lock.is_locked:
        return False
    try:
        work()
    finally:
        lock.release()
    return True
