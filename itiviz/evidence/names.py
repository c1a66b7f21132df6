"""Telling a named row from rows that have the same words in another order.

Neither keywords nor embeddings tell "Oak Lamp Table" from "Oak Table Lamp".
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from itiviz.evidence.passages import Excerpt

Words = tuple[str, ...]
_LABEL = re.compile(r"(.{1,80}?)(?::| [-–—] | ?[$£€]\d)")


def without_near_names(query: str, excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Leaves out a row whose name is a jumble of one that the query spells out."""
    asked = _words(query)
    names = {excerpt: _names(excerpt) for excerpt in excerpts}
    shared = {name: _shared_run(name, asked) for name in set().union(*names.values())}
    runs = {run for run in shared.values() if len(run) > 1}

    def is_jumble(name: Words) -> bool:
        if shared[name] == name:
            return False
        in_query = [word for word in name if word in asked]
        longer_runs = (run for run in runs if len(run) > len(shared[name]))
        return len(in_query) > 1 and any(set(in_query) <= set(run) for run in longer_runs)

    jumbles = set(filter(is_jumble, shared))
    return [excerpt for excerpt in excerpts if not names[excerpt] & jumbles]


def _names(excerpt: Excerpt) -> set[Words]:
    """A cell's row and column, or the label that a line starts with, as in "Oak Lamp: £9"."""
    unit = excerpt.unit
    if unit.kind == "cell":
        return set(map(_words, unit.lead.split(", ")))
    label = _LABEL.match(unit.text)
    if unit.kind == "item" and label:
        return {_words(label[1])}
    return set()


def _words(text: str) -> Words:
    return tuple(word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower()))


def _shared_run(name: Words, asked: Words) -> Words:
    """The longest stretch of the name that the query has in the same order."""
    match = SequenceMatcher(None, name, asked, autojunk=False).find_longest_match()
    return name[match.a : match.a + match.size]
