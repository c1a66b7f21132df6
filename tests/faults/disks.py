"""Disks that refuse writes. File modes would not do, because they do not bind root."""

import errno
import io
import os
import resource
import sqlite3
from contextlib import contextmanager
from pathlib import Path

import pytest

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@contextmanager
def read_only(folder, code=errno.EROFS):
    def guard(patch, owner, name, writes=lambda *_, **__: True):
        def guarded(path, *rest, **options):
            is_inside = not isinstance(path, int) and Path(os.fsdecode(path)).is_relative_to(folder)
            if is_inside and writes(path, *rest, **options):
                raise OSError(code, os.strerror(code), os.fspath(path))
            return real(path, *rest, **options)

        real = getattr(owner, name)
        patch.setattr(owner, name, guarded)

    with pytest.MonkeyPatch.context() as patch:
        guard(patch, io, "open", lambda _, mode="r", *__, **___: set(mode) & set("wax+"))
        guard(patch, os, "open", lambda _, flags, *__, **___: flags & _WRITING)
        guard(patch, os, "mkdir", lambda path, *_, **__: not os.path.exists(path))
        for name in ("replace", "rename", "unlink", "rmdir"):
            guard(patch, os, name)
        yield os.strerror(code)


def forbidden(folder):
    return read_only(folder, errno.EACCES)


@contextmanager
def full(folder):
    """Files can be made, and fail part of the way in."""
    real, connect = Path.write_bytes, sqlite3.connect

    def cramped(name, **options):
        database = connect(name, **options)
        if name.startswith(folder.as_uri()):
            database.execute("PRAGMA max_page_count = 2")
        return database

    def write_half(path, content):
        if not path.is_relative_to(folder):
            return real(path, content)
        real(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        patch.setattr(sqlite3, "connect", cramped)
        yield os.strerror(errno.ENOSPC)


@contextmanager
def files_of_at_most(size):
    """The kernel's own refusal, which also reaches libraries that write from Rust."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield os.strerror(errno.EFBIG)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
