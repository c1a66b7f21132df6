"""Keyword search. Only quoted words reach the index, so any text is a valid query."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Sequence

_FUNCTION_WORDS = """
    a about all also am an and any are as at be because been being but by can could d did do does
    for from had has have he her him his how i if in into is it its ll m many me much my of on
    once or our re s she should so some someone something t than that the their them there these
    they this those to ve was we were what when where which while who whom whose why will with
    would you your
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def content_words(text: str) -> list[str]:
    """Distinct, in order and in their own case."""
    words = {word.lower(): word for word in re.findall(r"[^\W_]+", text)}
    return [word for lower, word in words.items() if lower not in _STOP_WORDS]


class KeywordIndex:
    """BM25 over stemmed (title, text) pairs, in memory. `image` restores a saved index."""

    def __init__(self, entries: Iterable[tuple[str, str]] = (), image: bytes = b"") -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        if image:
            self._db.deserialize(image)
            return
        with self._db:
            columns = "title, body, content='', tokenize='porter'"
            self._db.execute(f"CREATE VIRTUAL TABLE t USING fts5({columns})")
            self._db.executemany("INSERT INTO t VALUES (?, ?)", entries)

    def image(self) -> bytes:
        return self._db.serialize()

    def __del__(self) -> None:
        self._db.close()

    def search(self, query: str, limit: int) -> list[int]:
        """Positions of the entries that hold any of the query's content words, best first."""
        if not (terms := " OR ".join(f'"{word}"' for word in content_words(query))):
            return []
        select = "SELECT rowid - 1 FROM t WHERE t MATCH ? ORDER BY bm25(t, 3, 1) LIMIT ?"
        with self._lock:
            return [position for (position,) in self._db.execute(select, (terms, limit))]

    def coverage(self, query: str, positions: Sequence[int]) -> list[float]:
        """The share of the query's content words that each of these entries holds."""
        holders = [set(self.search(word, -1)) for word in content_words(query)]
        return [
            sum(position in found for found in holders) / max(len(holders), 1)
            for position in positions
        ]
