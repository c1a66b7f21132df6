from dataclasses import replace

import pytest

from itiviz.assumptions.breakdown import Breakdown, Quote
from itiviz.assumptions.decomposing.overlap import locate_assumption
from itiviz.assumptions.false_words import false_words


def marked(question, *refutations, implicit=False):
    assumptions = []
    for statement, words in refutations:
        assumption = locate_assumption(statement, question, implicit=implicit)
        quote = Quote(words, "notes.md", "")
        assumptions.append(replace(assumption, verdict="false", evidence=(quote,)))
    spans = false_words(Breakdown(question, tuple(assumptions)))
    return [question[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("question", "statement", "quote", "expected"),
    [
        ("Can I book my 30 days off?", "I get 30 days off.", "Staff get 25 days off.", ["30"]),
        ("Why do owls dig holes?", "Owls dig holes.", "Owls never make holes.", ["owls dig holes"]),
        ("Why did Al beat Bo?", "Al beat Bo.", "Bo beat Al.", ["Al beat Bo"]),
    ],
)
def test_only_the_disputed_words_are_marked_where_the_quote_tells(
    question, statement, quote, expected
):
    assert marked(question, (statement, quote)) == expected


def test_overlapping_marks_are_joined_and_an_unspoken_assumption_has_none():
    question = "Why do red owls dig?"
    refutations = [("Red owls exist.", "No such owls exist."), ("Owls dig.", "Owls do not dig.")]
    assert marked(question, *refutations) == ["red owls dig"]
    assert marked(question, ("Owls dig.", "Owls fly."), implicit=True) == []
