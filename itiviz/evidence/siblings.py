"""Keeping one product's facts from being used as evidence about another.

A manual may have an "Alder lantern" section and a "Birch lantern" section in nearly the same words.
Such sections, or such rows or columns of a table, are siblings. If the query names one, a search
finds the others too, and their facts would seem to contradict it. So three kinds of excerpt are
dropped:

- one under another model number of the same series, such as K200 where the query has K300,
- a table cell, where the query names a sibling of its row or column,
- one in a section, where the query names a sibling of that section.

An excerpt is a sentence, list item or table cell, and a passage is a few neighbouring excerpts of
one section. A cell's `unit.lead` is its row and column. A "name" here is the set of words in a
heading or in such a lead, without stop words.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product

from itiviz.evidence.keywords import search_words
from itiviz.evidence.passages import Excerpt, Passage

WordSet = frozenset[str]
SectionId = tuple[str, ...]

_MODEL_NUMBER = re.compile(r"([a-z]+)\d+[a-z]*")  # It captures the series: the "k" of "k300".
# Two passages have much the same text if they share this much of the shorter one's words.
_MIN_SHARED_TEXT = 0.3
_MAX_CELL_NAMES = 20  # How many of a section's cells are tried as the one that the query means.


def without_siblings(query: str, excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Drop each excerpt that is about a sibling of what the query names."""
    query_words = _words(query)
    cell_names = _cell_names_in_query(excerpts, query_words)
    sibling_names = _sibling_sections_in_query(excerpts, query)

    def is_about_a_sibling(excerpt: Excerpt) -> bool:
        if _is_about_another_model(excerpt, query_words):
            return True
        if excerpt.unit.kind == "cell":
            cell_name = _words(excerpt.unit.lead)
            for other_name in cell_names.get(_section_id(excerpt.passage), []):
                if _query_prefers(other_name, cell_name, query_words):
                    return True
        # An excerpt of a sibling section stays if it mentions what the query names.
        return any(
            name.isdisjoint(_words(excerpt.with_heading)) for name in sibling_names[excerpt.passage]
        )

    return [excerpt for excerpt in excerpts if not is_about_a_sibling(excerpt)]


@lru_cache(maxsize=4_096)
def _words(text: str) -> WordSet:
    """Return a text's search words, in lower case and without a plural's "s". A lone "S" stays."""
    return frozenset(word.lower().removesuffix("s") or "s" for word in search_words(text))


def _headings(passage: Passage) -> tuple[str, ...]:
    return (passage.title, *passage.section)


def _section_id(passage: Passage) -> SectionId:
    return (passage.origin, *_headings(passage))


def _query_prefers(other_name: WordSet, name: WordSet, query_words: WordSet) -> bool:
    """Whether the query means `other_name` and not `name`.

    It must have every word that only the other name has, and none that only `name` has. So "Is the
    Birch waterproof?" prefers "Birch lantern" to "Alder lantern".
    """
    only_in_other = other_name - name
    only_in_name = name - other_name
    if not only_in_other or not only_in_name:
        return False
    return only_in_other <= query_words and only_in_name.isdisjoint(query_words)


def _is_about_another_model(excerpt: Excerpt, query_words: WordSet) -> bool:
    """What is said under "K200" is no evidence on a K300, even if no document has a K300."""
    heading_words = _words(f"{excerpt.heading} {excerpt.unit.lead}")
    other_series = _model_series(heading_words - query_words)
    if not other_series:
        return False
    if _model_series(heading_words & query_words):  # The heading also has the query's model.
        return False
    # The series of the query's model numbers that the excerpt does not mention.
    unmentioned_series = _model_series(query_words - _words(excerpt.with_heading))
    return not other_series.isdisjoint(unmentioned_series)


def _model_series(words: Iterable[str]) -> set[str]:
    """Return the series of each model number among the words."""
    model_numbers = [_MODEL_NUMBER.fullmatch(word) for word in words]
    return {model_number[1] for model_number in model_numbers if model_number}


def _cell_names_in_query(
    excerpts: Sequence[Excerpt], query_words: WordSet
) -> dict[SectionId, list[WordSet]]:
    """For each section, find the cell names (row and column) that share most with the query."""
    names_by_section: dict[SectionId, set[WordSet]] = {}
    for excerpt in excerpts:
        if excerpt.unit.kind == "cell":
            name = _words(excerpt.unit.lead)
            if name & query_words:
                names_by_section.setdefault(_section_id(excerpt.passage), set()).add(name)

    def best_first(name: WordSet) -> tuple[int, int, list[str]]:
        return -len(name & query_words), len(name), sorted(name)

    return {
        section: sorted(names, key=best_first)[:_MAX_CELL_NAMES]
        for section, names in names_by_section.items()
    }


def _sibling_sections_in_query(
    excerpts: Sequence[Excerpt], query: str
) -> dict[Passage, list[WordSet]]:
    """For each passage, find the names of the sibling sections that the query names instead."""
    query_words = _words(query)
    passages = list(dict.fromkeys(excerpt.passage for excerpt in excerpts))
    named_in_query = [
        passage
        for passage in passages
        if any(_words(heading) & query_words for heading in _headings(passage))
    ]
    names_by_passage = {}
    for passage in passages:
        names = [_preferred_sibling_name(passage, other, query) for other in named_in_query]
        names_by_passage[passage] = [name for name in names if name]
    return names_by_passage


def _preferred_sibling_name(passage: Passage, other: Passage, query: str) -> WordSet:
    """If `other` is a sibling that the query names, return the words that set its name apart.

    A section on warranty is no sibling of a product's section, so it holds for every product.
    """
    for heading, other_heading in product(_headings(passage), _headings(other)):
        if not _query_prefers(_words(other_heading), _words(heading), _words(query)):
            continue
        same_pattern = _follow_one_pattern(heading, other_heading)
        if same_pattern or _are_parallel_sections(passage, heading, other, other_heading, query):
            return _words(other_heading) - _words(heading)
    return frozenset()


def _follow_one_pattern(heading: str, other_heading: str) -> bool:
    """Whether they are alike as "Alder lantern" and "Birch lantern" are, in whatever documents."""
    words, other_words = heading.lower().split(), other_heading.lower().split()
    if len(words) != len(other_words):
        return False
    shared = [word for word, other in zip(words, other_words, strict=True) if word == other]
    return any(_words(word) for word in shared)  # A shared stop word does not count.


def _are_parallel_sections(
    passage: Passage, heading: str, other: Passage, other_heading: str, query: str
) -> bool:
    """Whether both headings are proper names, under one parent or over much the same text."""
    parents = _headings_above(passage, heading)
    if parents != _headings_above(other, other_heading):
        return False
    if any(word.islower() for word in search_words(f"{heading} {other_heading}")):
        return False

    # The first of the parents is the document's title, so a parent heading makes two.
    share_a_parent = len(parents) > 1 and passage.origin == other.origin
    if share_a_parent and other_heading.split()[0] in query:
        return True
    words, other_words = _words(passage.indexed_body), _words(other.indexed_body)
    return len(words & other_words) >= _MIN_SHARED_TEXT * min(len(words), len(other_words))


def _headings_above(passage: Passage, heading: str) -> tuple[str, ...]:
    headings = _headings(passage)
    return headings[: headings.index(heading)]
