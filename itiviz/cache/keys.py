"""The one way to make keys. A key holds all that changes the numbers, and nothing else."""

import ast
import hashlib
import json
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from itiviz.cache import records, store

# The keys of what format 1 took for granted. Never edit them.
_AS_IN_FORMAT_1 = {
    "1d8fc6ceb1f94c63",  # Nothing
    "5e993f7e24b806ab",  # The general text
    "ea20311f45deca09",  # The starter set
    "661ef468c67429cf",  # The prompts
    "8689b6f9e7bbdb4a",  # The local judge
    "f1c2cf88570c9dbb",  # A served judge's prompts
    "dac25212148119c3",  # CCS's settings
    "1ce8c4110d450492",  # Point-wise settings
}
_SETTLED_SECONDS = 2  # The coarsest clock that a file system has.
_LARGE_BYTES = 4_000_000


def fingerprint(*parts: object, added: Iterable[object] = ()) -> str:
    """A key for JSON values and dataclasses.

    `added` holds what format 1 left out of a key. Those count only once they differ from what they
    were then, so that what users stored is still found.
    """
    if changed := [key for key in map(fingerprint, added) if key not in _AS_IN_FORMAT_1]:
        parts = (*parts, changed)
    text = json.dumps(parts, sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def stamp(path: Path) -> str | None:
    """Differs after any write to the file. None while another write might not yet show."""
    stat = path.stat()
    if time.time() - stat.st_ctime < _SETTLED_SECONDS:
        return None
    return fingerprint(str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def digest(path: Path) -> str:
    """The SHA-256 of all of a file. A large one is read again only after a write."""

    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    key = stamp(path) if path.stat().st_size > _LARGE_BYTES else None
    return records.kept(store.folder("digests", f"{key}.json"), read) if key else read()


@cache
def code(*names: str) -> str:
    """Of these modules or packages, whatever their comments, docstrings, imports and file names."""
    files = [Path(str(getattr(find_spec(name), "origin", ""))) for name in names]
    files += (f for each in files[:] if each.stem == "__init__" for f in each.parent.rglob("*.py"))
    return fingerprint(sorted(filter(None, {_logic(file.read_bytes()) for file in files})))


def _logic(source: bytes) -> str:
    for node in ast.walk(tree := ast.parse(source)):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not _is_aside(line)]
    return ast.dump(tree) if tree.body else ""


def _is_aside(line: ast.stmt) -> bool:
    is_docstring = isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
    return is_docstring or isinstance(line, ast.Import | ast.ImportFrom)
