"""Comparing the words of a statement with those of the text that it was drawn from.

A model that lists a question's assumptions should use the question's own words. These functions
tell which words it added, and where in the question the others are. Stop words are ignored. The
remaining "content words" are compared by their lemmas, or dictionary forms, so "opens" matches
"opened".
"""

import re
from difflib import get_close_matches

import lemminflect

from itiviz.assumptions.breakdown import Assumption
from itiviz.evidence.keywords import content_words
from itiviz.evidence.premises import has_negation

# Words that only turn a question into a statement.
_SCAFFOLDING = frozenset(
    ("exist", "call", "name", "possible", "somewhere", "one", "kind", "either", "not", "cannot")
)
_EXPLICIT_SHARE = 2 / 3  # A statement is explicit if the question has this share of its words.
_TYPO_SIMILARITY = 0.75  # Two spellings with this difflib ratio count as one word.


def _lemma(word: str) -> str:
    word = word.lower()
    by_part_of_speech = lemminflect.getAllLemmas(word)
    candidates = by_part_of_speech.get("VERB") or by_part_of_speech.get("NOUN")
    if not candidates or word in candidates:
        return word
    return str(candidates[0])


def lemmas(text: str) -> set[str]:
    """Return the lemmas of a text's content words."""
    return {_lemma(word) for word in content_words(text)} - _SCAFFOLDING


def new_lemmas(text: str, source: str) -> set[str]:
    """Return the text's lemmas that the source lacks. A corrected typo does not count as new."""
    source_lemmas = lemmas(source)
    return {
        lemma
        for lemma in lemmas(text) - source_lemmas
        if not get_close_matches(lemma, source_lemmas, n=1, cutoff=_TYPO_SIMILARITY)
    }


def new_names_and_numbers(text: str, source: str) -> set[str]:
    """Return the text's names and numbers that the source lacks."""
    # Capitalised words that follow another word, after a space, a hyphen or a "(".
    names = re.findall(r"(?<=\w[ (-])[A-Z][^\W\d]+", text)
    # The first word has a capital anyway, so it is a name only if the dictionary lacks it.
    first_word = re.match(r"\W*([A-Z]\w+)", text)
    if first_word and not lemminflect.getAllLemmas(first_word[1].lower()):
        names.append(first_word[1])
    new_numbers = numbers(text) - numbers(source)
    return new_numbers | new_lemmas(" ".join(names), source)


def numbers(text: str) -> set[str]:
    """Return the numbers that are written in digits, without commas: "1,200.5" gives "1200.5"."""
    return {number.replace(",", "") for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}


def is_repeat(text: str, earlier: str) -> bool:
    """Whether both have the same words, and both or neither are negated."""
    return lemmas(text) == lemmas(earlier) and has_negation(text) == has_negation(earlier)


def is_spelled_out(text: str, question: str) -> bool:
    """Whether the question has most of a statement's words, which makes the statement explicit."""
    text_lemmas = lemmas(text)
    return len(text_lemmas & lemmas(question)) >= _EXPLICIT_SHARE * len(text_lemmas)


def locate_assumption(text: str, question: str, *, implicit: bool) -> Assumption:
    """Make an `Assumption`. An implicit one is one that the question does not put into words.

    Any other gets the (start, end) character spans of its words in the question.
    """
    if implicit:
        return Assumption(text, implicit=True)
    text_lemmas = lemmas(text)
    spans: list[tuple[int, int]] = []
    for word in re.finditer(r"[^\W_]+", question):
        if _lemma(word[0]) not in text_lemmas:
            continue
        start = word.start()
        if spans:
            # Two spans merge if only words such as "of" and "the" stand between them.
            previous_start, previous_end = spans[-1]
            if not content_words(question[previous_end:start]):
                spans.pop()
                start = previous_start
        spans.append((start, word.end()))
    return Assumption(text, spans=tuple(spans))
