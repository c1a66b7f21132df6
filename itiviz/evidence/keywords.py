"""Keyword search. Only quoted words reach the index, so any text is a valid query."""

import re
import sqlite3
from collections.abc import Iterable, Sequence

_FUNCTION_WORDS = """
    a about all also am an and any are as at be because been being but by can could d did do does
    for from had has have he her him his how i if in into is it its ll m many me much my of on
    once or our re s she should so some someone something t than that the their them there these
    they this those to ve was we were what when where which while who whom whose why will with
    would you your
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
_PHRASE_LENGTHS, _PHRASES = (4, 3, 2), 60


def content_words(text: str) -> list[str]:
    """Distinct, in order and in their own case."""
    words = {word.lower(): word for word in re.findall(r"[^\W_]+", text)}
    return [word for lower, word in words.items() if lower not in _STOP_WORDS]


def search_words(text: str) -> list[str]:
    """`content_words`, with the "I" of World War I and the "Will" of a name, and without "didn"."""
    text = re.sub(r"\w+n['’]t\b|['’](?:s|ve|re|ll|d|m)\b", "", text, flags=re.IGNORECASE)
    words = list(re.finditer(r"[^\W_]+", text))

    def is_name(i: int) -> bool:
        word, before = words[i][0], text[: words[i].start()].rstrip()
        opens = not before or before[-1] in ".?!:"
        follows_name = i > 1 and words[i - 1][0].istitle()
        precedes_name = any(each[0].istitle() and len(each[0]) > 1 for each in words[i + 1 : i + 2])
        if word == "I":
            return follows_name and not opens
        return (
            word[0].isupper()
            and not text.isupper()
            and ((word == "Will" and precedes_name) or not opens)
        )

    kept = (w[0] for i, w in enumerate(words) if w[0].lower() not in _STOP_WORDS or is_name(i))
    return list({word.lower(): word for word in kept}.values())


def any_word(text: str) -> str:
    """A full-text query for whatever holds one of the text's words."""
    return " OR ".join(f'"{word}"' for word in search_words(text))


def any_phrase(text: str) -> str:
    """A full-text query for whatever holds two to four of the text's words in their own order.

    A name can be rare although each of its words is common.
    """
    words = re.findall(r"[^\W_]+", text.lower())
    searched = {word.lower() for word in search_words(text)}
    phrases = []
    for start, first in enumerate(words):
        for length in _PHRASE_LENGTHS:
            run = words[start : start + length]
            if len(run) == length and first in searched and run[-1] in searched:
                phrases.append(" ".join(run))
    distinct = list(dict.fromkeys(phrases))[:_PHRASES]
    return " OR ".join(f'"{phrase}"' for phrase in distinct)


class KeywordIndex:
    """BM25 over a few stemmed texts, in memory."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5(body, content='', tokenize='porter')")
        self._db.executemany("INSERT INTO t VALUES (?)", zip(texts))

    def __del__(self) -> None:
        self._db.close()

    def search(self, query: str, limit: int) -> list[int]:
        """Positions of the texts that hold any of the query's words, best first."""
        return self._matching(terms, limit) if (terms := any_word(query)) else []

    def search_phrases(self, query: str, limit: int) -> list[int]:
        """Positions of the texts that hold some of the query's words in order, best first."""
        terms = any_phrase(query)
        return self._matching(terms, limit) if terms else []

    def coverage(self, query: str, positions: Sequence[int]) -> list[float]:
        """The share of the query's words that each of these texts holds."""
        holders = [set(self._matching(f'"{word}"', -1)) for word in search_words(query)]
        return [
            sum(position in found for found in holders) / max(len(holders), 1)
            for position in positions
        ]

    def _matching(self, terms: str, limit: int) -> list[int]:
        select = "SELECT rowid - 1 FROM t WHERE t MATCH ? ORDER BY rank LIMIT ?"
        return [position for (position,) in self._db.execute(select, (terms, limit))]
