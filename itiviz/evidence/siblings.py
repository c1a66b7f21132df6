"""Keeping one product's facts from being taken for another's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from itiviz.evidence.keywords import search_words
from itiviz.evidence.passages import Excerpt, Passage

_MODEL = re.compile(r"([a-z]+)\d+[a-z]*")
_PARALLEL, _NAMED_CELLS = 0.3, 20


@lru_cache(maxsize=4_096)
def _words(text: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") or "s" for word in search_words(text))


def without_siblings(query: str, excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Leaves out a section, row or column where the query names another one beside it."""
    asked = _words(query)
    passages = list(dict.fromkeys(each.passage for each in excerpts))
    named = [p for p in passages if any(_words(name) & asked for name in _path(p)[1:])]
    rivals = {p: [name for other in named if (name := _rival(p, other, query))] for p in passages}
    cells: dict[tuple[str, ...], set[frozenset[str]]] = {}
    for each in excerpts:
        if each.unit.kind == "cell" and (names := _words(each.unit.lead)) & asked:
            cells.setdefault(_path(each.passage), set()).add(names)

    nearest = {
        path: sorted(names, key=lambda n: (-len(n & asked), len(n), sorted(n)))[:_NAMED_CELLS]
        for path, names in cells.items()
    }

    def is_displaced(each: Excerpt) -> bool:
        if _is_another_model(each, asked):
            return True
        if each.unit.kind == "cell":
            others = nearest.get(_path(each.passage), ())
            if any(_replaces(other, _words(each.unit.lead), asked) for other in others):
                return True
        return any(not name & _words(each.titled) for name in rivals[each.passage])

    return [each for each in excerpts if not is_displaced(each)]


def _is_another_model(excerpt: Excerpt, asked: frozenset[str]) -> bool:
    """What is said under "K200" is no evidence on a K300, though the documents have none."""
    own = _words(f"{excerpt.heading} {excerpt.unit.lead}")
    series = {code[1] for code in map(_MODEL.fullmatch, own - asked) if code}
    absent = map(_MODEL.fullmatch, asked - _words(excerpt.titled)) if series else ()
    return not any(map(_MODEL.fullmatch, own & asked)) and any(
        code and code[1] in series for code in absent
    )


def _path(passage: Passage) -> tuple[str, ...]:
    return passage.origin, passage.title, *passage.section


def _replaces(other: frozenset[str], own: frozenset[str], asked: frozenset[str]) -> bool:
    """The query has all that sets the other name apart, and nothing that sets this one apart."""
    return (
        bool(other - own)
        and bool(own - other)
        and other - own <= asked
        and not (own - other) & asked
    )


def _rival(own: Passage, other: Passage, query: str) -> frozenset[str]:
    """The words of the other's name, if it replaces this one's.

    Siblings have names of one pattern, or proper names under one parent or over much the same
    text. A section on warranty has neither, and holds for every product.
    """
    for mine, theirs in product(_path(own)[1:], _path(other)[1:]):
        if _replaces(_words(theirs), _words(mine), _words(query)) and (
            _are_of_one_pattern(mine, theirs) or _are_peers(own, mine, other, theirs, query)
        ):
            return _words(theirs) - _words(mine)
    return frozenset()


def _are_of_one_pattern(mine: str, theirs: str) -> bool:
    """Such as "Alder lantern" and "Birch lantern", in whatever documents."""
    a, b = mine.lower().split(), theirs.lower().split()
    return len(a) == len(b) and any(x == y and _words(x) for x, y in zip(a, b, strict=True))


def _are_peers(own: Passage, mine: str, other: Passage, theirs: str, query: str) -> bool:
    above, beside = (
        _path(p)[1 : _path(p).index(name, 1)] for p, name in ((own, mine), (other, theirs))
    )
    if above != beside or any(word.islower() for word in search_words(f"{mine} {theirs}")):
        return False
    a, b = _words(own.words[1]), _words(other.words[1])
    has_parent = len(above) > 1 and own.origin == other.origin and theirs.split()[0] in query
    return has_parent or len(a & b) >= _PARALLEL * min(len(a), len(b))
