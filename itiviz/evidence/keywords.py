"""Keyword search: picking a text's words, and ranking texts by BM25 with SQLite's FTS5.

Every word or phrase is quoted before it reaches the index, so any text is a valid query.
"""

import re
import sqlite3
from collections.abc import Iterable, Sequence

# The entries "d", "ll", "m", "re", "s", "t" and "ve" are what follows the apostrophe in "I'd" etc.
_FUNCTION_WORDS = """
    a about all also am an and any are as at be because been being but by can could d did do does
    for from had has have he her him his how i if in into is it its ll m many me much my of on
    once or our re s she should so some someone something t than that the their them there these
    they this those to ve was we were what when where which while who whom whose why will with
    would you your
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
_WORD = re.compile(r"[^\W_]+")  # Letters and digits.
# A whole negative contraction such as "didn't", or the ending of another: the "'s" of "it's".
_CONTRACTION = re.compile(r"\w+n['’]t\b|['’](?:s|ve|re|ll|d|m)\b", re.IGNORECASE)
_PHRASE_LENGTHS = (4, 3, 2)
_MAX_PHRASES = 60


def content_words(text: str) -> list[str]:
    """Return the distinct words that are not stop words, in order and with their capitals."""
    return _distinct(word for word in _WORD.findall(text) if word.lower() not in _STOP_WORDS)


def search_words(text: str) -> list[str]:
    """Return the words to search for.

    They differ from `content_words` in two ways. A stop word stays if it is part of a name, like
    the "I" of World War I. And a contraction leaves no stump, such as "didn".
    """
    text = _CONTRACTION.sub("", text)
    words = list(_WORD.finditer(text))
    return _distinct(
        word[0]
        for position, word in enumerate(words)
        if word[0].lower() not in _STOP_WORDS or _is_part_of_name(text, words, position)
    )


def _is_part_of_name(text: str, words: Sequence[re.Match[str]], position: int) -> bool:
    """Whether the word at this position has a capital that marks a name."""
    word = words[position][0]
    text_before = text[: words[position].start()].rstrip()
    opens_sentence = not text_before or text_before[-1] in ".?!:"
    # "I" always has a capital. It counts only after a capitalised word other than the text's first.
    if word == "I":
        follows_name = position > 1 and words[position - 1][0].istitle()
        return follows_name and not opens_sentence
    if not word[0].isupper() or text.isupper():
        return False
    if not opens_sentence:
        return True
    # Any first word has a capital. Only "Will" before another name, as in "Will Smith", counts.
    next_word = words[position + 1][0] if position + 1 < len(words) else ""
    return word == "Will" and next_word.istitle() and len(next_word) > 1


def _distinct(words: Iterable[str]) -> list[str]:
    """Drop repeats, whatever their case."""
    by_lower_case = {word.lower(): word for word in words}
    return list(by_lower_case.values())


def any_word(text: str) -> str:
    """Build a full-text query that matches any of the text's search words."""
    return " OR ".join(f'"{word}"' for word in search_words(text))


def any_phrase(text: str) -> str:
    """Build a full-text query that matches any two to four consecutive words of the text.

    A name can be rare although each of its words is common. Each phrase starts and ends with a
    search word.
    """
    words = _WORD.findall(text.lower())
    keywords = {word.lower() for word in search_words(text)}
    phrases = []
    for start in range(len(words)):
        for length in _PHRASE_LENGTHS:
            run = words[start : start + length]
            if len(run) == length and run[0] in keywords and run[-1] in keywords:
                phrases.append(" ".join(run))
    distinct = list(dict.fromkeys(phrases))[:_MAX_PHRASES]
    return " OR ".join(f'"{phrase}"' for phrase in distinct)


class KeywordIndex:
    """A BM25 index of a few texts, in memory. Words are matched by their stems."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        # With content='' the table keeps no copy of the texts. Porter is an English stemmer.
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5(body, content='', tokenize='porter')")
        self._db.executemany("INSERT INTO t VALUES (?)", [(text,) for text in texts])

    def __del__(self) -> None:
        self._db.close()

    def scores(self, query: str) -> dict[int, float]:
        """Return BM25 by position, for the texts that hold any of the query's words, best first."""
        return self._matching(any_word(query))

    def search_phrases(self, query: str, limit: int) -> list[int]:
        """Return the positions of the texts that hold a phrase of the query, the best first."""
        return list(self._matching(any_phrase(query)))[:limit]

    def coverage(self, query: str, positions: Sequence[int]) -> list[float]:
        """Return the share of the query's words that each of these texts holds."""
        hits_by_word = [set(self._matching(f'"{word}"')) for word in search_words(query)]
        word_count = max(len(hits_by_word), 1)
        return [
            sum(position in hits for hits in hits_by_word) / word_count for position in positions
        ]

    def _matching(self, full_text_query: str) -> dict[int, float]:
        """Run a query. Row ids start at 1, and SQLite's `rank` is the negative of BM25."""
        if not full_text_query:
            return {}
        select = "SELECT rowid - 1, -rank FROM t WHERE t MATCH ? ORDER BY rank"
        return dict(self._db.execute(select, (full_text_query,)))
