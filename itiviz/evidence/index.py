"""A keyword index of documents, in one SQLite database that is changed a file at a time.

It has three tables. `files` has each file's content digest, its number of units (sentences, list
items and table cells) and notes on what was skipped in it. `passages` has the text as JSON, a few
neighbouring units to a row. `words` is the FTS5 full-text index of those passages.
"""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

import msgspec

from itiviz.data.structure.reading import Contents
from itiviz.evidence.keywords import any_phrase, any_word
from itiviz.evidence.passages import Passage, passages

# With content='' the full-text table keeps no copy of the text. Porter is an English stemmer.
_TABLES = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS files(name PRIMARY KEY, digest, units, skipped);
    CREATE TABLE IF NOT EXISTS passages(id INTEGER PRIMARY KEY, file, passage);
    CREATE INDEX IF NOT EXISTS by_file ON passages(file);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, content='', tokenize='porter');
"""
# A word in the title or headings counts three times as much as one in the body. SQLite's `bm25` is
# lower for a better match, so ascending order puts the best first.
_SEARCH = """
    SELECT id, passage FROM passages JOIN (
        SELECT rowid AS id, bm25(words, 3, 1) AS score FROM words WHERE words MATCH ?
        ORDER BY score LIMIT ?
    ) USING (id) ORDER BY score
"""
_EXTRA_PASSAGES_BY_PHRASE = 6
_DECODER = msgspec.json.Decoder(Passage)


class Index:
    """An open database. Without a path it is in memory.

    A `finished` file never changes again, so it is opened read-only and without SQLite's locks.
    """

    def __init__(self, path: Path | None = None, *, finished: bool = False) -> None:
        if path is None:
            uri = ":memory:"
        elif finished:
            uri = f"{path.absolute().as_uri()}?immutable=1"
        else:
            uri = path.absolute().as_uri()
        self._lock = threading.Lock()
        self._db = sqlite3.connect(uri, uri=True, check_same_thread=False)
        if not finished:
            self._db.executescript(_TABLES)

    def close(self) -> None:
        if hasattr(self, "_db"):  # Connecting may have failed.
            self._db.close()

    def __del__(self) -> None:
        self.close()

    def add(self, name: str, digest: str | None, contents: Contents) -> None:
        """Add one file's documents, in one transaction."""
        unit_count = 0
        with self._db:
            for document in contents.documents:
                for passage in passages(document):
                    self._insert_passage(name, passage)
                    unit_count += len(passage.units)
            self._db.execute(
                "INSERT INTO files VALUES (?, ?, ?, ?)",
                (name, digest, unit_count, json.dumps(contents.skipped)),
            )

    def _insert_passage(self, file_name: str, passage: Passage) -> None:
        cursor = self._db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?)", (file_name, msgspec.json.encode(passage))
        )
        self._db.execute(
            "INSERT INTO words(rowid, title, body) VALUES (?, ?, ?)",
            (cursor.lastrowid, passage.indexed_title, passage.indexed_body),
        )

    def remove(self, name: str) -> None:
        """Remove one file, in one transaction. Its words stay on the disk until `compact`."""
        with self._db:
            rows = self._db.execute("SELECT id, passage FROM passages WHERE file = ?", (name,))
            for passage_id, encoded in rows:
                # The full-text table keeps no copy of a row, so it must be told what to delete.
                passage = _DECODER.decode(encoded)
                self._db.execute(
                    "INSERT INTO words(words, rowid, title, body) VALUES ('delete', ?, ?, ?)",
                    (passage_id, passage.indexed_title, passage.indexed_body),
                )
            self._db.execute("DELETE FROM passages WHERE file = ?", (name,))
            self._db.execute("DELETE FROM files WHERE name = ?", (name,))

    def compact(self) -> None:
        """Rewrite the database, so that nothing of a removed file is left in it."""
        with self._db:
            # This insert is FTS5's command to merge its index, which drops the deleted words.
            self._db.execute("INSERT INTO words(words) VALUES ('optimize')")
        self._db.execute("VACUUM")

    def is_sound(self) -> bool:
        """Whether SQLite finds no damage."""
        return self._rows("PRAGMA quick_check") == [("ok",)]

    def digests(self) -> dict[str, str | None]:
        """Return the digest of each file's content, by the file's name."""
        return dict(self._rows("SELECT name, digest FROM files ORDER BY name"))

    def units(self) -> int:
        """Count the sentences, list items and table cells of all files."""
        return int(self._rows("SELECT total(units) FROM files")[0][0])

    def skipped(self) -> list[str]:
        """Return the notes on what could not be read."""
        notes = []
        for (encoded,) in self._rows("SELECT skipped FROM files ORDER BY name"):
            notes += json.loads(encoded)
        return notes

    def of_file(self, name: str) -> list[Passage]:
        """Return one file's passages, in order."""
        rows = self._rows("SELECT passage FROM passages WHERE file = ? ORDER BY id", name)
        return [_DECODER.decode(encoded) for (encoded,) in rows]

    def search(self, query: str, limit: int) -> list[Passage]:
        """Return the best `limit` passages by BM25 over the query's words.

        A few more may follow, which match several consecutive words of the query.
        """
        word_query = any_word(query)
        if not word_query:
            return []
        encoded_by_id = dict(self._rows(_SEARCH, word_query, limit))
        phrase_query = any_phrase(query)
        if phrase_query and len(encoded_by_id) == limit:  # Otherwise every hit is there already.
            encoded_by_id.update(self._rows(_SEARCH, phrase_query, _EXTRA_PASSAGES_BY_PHRASE))
        return [_DECODER.decode(encoded) for encoded in encoded_by_id.values()]

    def _rows(self, select: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(select, values).fetchall()
