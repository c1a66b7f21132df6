"""Passages under a keyword index, in one SQLite database that is changed a file at a time."""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

import msgspec

from itiviz.data.structure.reading import Contents
from itiviz.evidence.keywords import any_phrase, any_word
from itiviz.evidence.passages import Passage, passages

_TABLES = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS files(name PRIMARY KEY, digest, units, skipped);
    CREATE TABLE IF NOT EXISTS passages(id INTEGER PRIMARY KEY, file, passage);
    CREATE INDEX IF NOT EXISTS by_file ON passages(file);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, content='', tokenize='porter');
"""
_SEARCH = """
    SELECT id, passage FROM passages JOIN (
        SELECT rowid AS id, bm25(words, 3, 1) AS score FROM words WHERE words MATCH ?
        ORDER BY score LIMIT ?
    ) USING (id) ORDER BY score
"""
_BY_PHRASES = 6
_DECODER = msgspec.json.Decoder(Passage)


class Index:
    """Without a path it is in memory. A `finished` file is only read, and needs no lock."""

    def __init__(self, path: Path | None = None, *, finished: bool = False) -> None:
        name = path.absolute().as_uri() + "?immutable=1" * finished if path else ":memory:"
        self._lock = threading.Lock()
        self._db = sqlite3.connect(name, uri=True, check_same_thread=False)
        if not finished:
            self._db.executescript(_TABLES)

    def close(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    __del__ = close

    def add(self, name: str, digest: str | None, contents: Contents) -> None:
        units = 0
        with self._db as db:
            for each in (each for document in contents.documents for each in passages(document)):
                row = name, msgspec.json.encode(each)
                number = db.execute("INSERT INTO passages VALUES (NULL, ?, ?)", row).lastrowid
                db.execute(
                    "INSERT INTO words(rowid, title, body) VALUES (?, ?, ?)", (number, *each.words)
                )
                units += len(each.units)
            db.execute(
                "INSERT INTO files VALUES (?, ?, ?, ?)",
                (name, digest, units, json.dumps(contents.skipped)),
            )

    def remove(self, name: str) -> None:
        forget = "INSERT INTO words(words, rowid, title, body) VALUES ('delete', ?, ?, ?)"
        with self._db as db:
            rows = db.execute("SELECT id, passage FROM passages WHERE file = ?", (name,))
            db.executemany(forget, ((n, *_DECODER.decode(row).words) for n, row in rows))
            db.execute("DELETE FROM passages WHERE file = ?", (name,))
            db.execute("DELETE FROM files WHERE name = ?", (name,))

    def compact(self) -> None:
        """Rewrites the file. Until then a removed file's words stay in its segments and pages."""
        with self._db as db:
            db.execute("INSERT INTO words(words) VALUES ('optimize')")
        self._db.execute("VACUUM")

    def is_sound(self) -> bool:
        return self._rows("PRAGMA quick_check") == [("ok",)]

    def digests(self) -> dict[str, str | None]:
        return dict(self._rows("SELECT name, digest FROM files ORDER BY name"))

    def units(self) -> int:
        return int(self._rows("SELECT total(units) FROM files")[0][0])

    def skipped(self) -> list[str]:
        rows = self._rows("SELECT skipped FROM files ORDER BY name")
        return [note for (notes,) in rows for note in json.loads(notes)]

    def of_file(self, name: str) -> list[Passage]:
        return self._passages("SELECT passage FROM passages WHERE file = ? ORDER BY id", name)

    def search(self, query: str, limit: int) -> list[Passage]:
        """The best `limit` by BM25 over the query's words, then a few more by its phrases."""
        words, phrases = any_word(query), any_phrase(query)
        if not words:
            return []
        found = dict(self._rows(_SEARCH, words, limit))
        if phrases and len(found) == limit:
            found.update(self._rows(_SEARCH, phrases, _BY_PHRASES))
        return [_DECODER.decode(row) for row in found.values()]

    def _passages(self, select: str, *values: object) -> list[Passage]:
        return [_DECODER.decode(row) for (row,) in self._rows(select, *values)]

    def _rows(self, select: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(select, values).fetchall()
