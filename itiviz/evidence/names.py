"""Dropping table rows and list items whose names have the query's words in another order.

Neither keywords nor embeddings tell "Oak Lamp Table" from "Oak Table Lamp". So if the query spells
out one of them, the other is left out of the search results.

An excerpt is a sentence, list item or table cell. A cell's `unit.lead` is its "row, column". A
name's "run" is its longest stretch of consecutive words that the query has too.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from itiviz.evidence.passages import Excerpt

Words = tuple[str, ...]
# Captures a short name before a colon, a dash or a price: the "Oak Lamp" of "Oak Lamp – £9".
_LABEL = re.compile(r"(.{1,80}?)(?::| [-–—] | ?[$£€]\d)")


def without_jumbled_names(query: str, excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Drop each excerpt whose name is a jumble of another name that the query spells out."""
    query_words = _words(query)
    names_by_excerpt = {excerpt: _names(excerpt) for excerpt in excerpts}
    all_names = {name for names in names_by_excerpt.values() for name in names}
    run_by_name = {name: _longest_shared_run(name, query_words) for name in all_names}
    phrases_in_query = {run for run in run_by_name.values() if len(run) > 1}

    def is_jumble(name: Words) -> bool:
        """Whether a longer run of another name has every word that this shares with the query."""
        run = run_by_name[name]
        shared_words = [word for word in name if word in query_words]
        if run == name or len(shared_words) < 2:
            return False
        return any(
            len(phrase) > len(run) and set(shared_words) <= set(phrase)
            for phrase in phrases_in_query
        )

    jumbles = {name for name in all_names if is_jumble(name)}
    return [excerpt for excerpt in excerpts if names_by_excerpt[excerpt].isdisjoint(jumbles)]


def _names(excerpt: Excerpt) -> set[Words]:
    """Return a cell's row and column, or the label that opens an item, as in "Oak Lamp: £9"."""
    unit = excerpt.unit
    if unit.kind == "cell":
        return {_words(name) for name in unit.lead.split(", ")}
    label = _LABEL.match(unit.text)
    if unit.kind == "item" and label:
        return {_words(label[1])}
    return set()


def _words(text: str) -> Words:
    """Split a text into words, in lower case and without a plural's "s"."""
    return tuple(word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower()))


def _longest_shared_run(name: Words, query_words: Words) -> Words:
    """Return the longest stretch of the name that the query has in the same order."""
    match = SequenceMatcher(None, name, query_words, autojunk=False).find_longest_match()
    return name[match.a : match.a + match.size]
