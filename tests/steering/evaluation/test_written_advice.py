"""The test of a steering by the answers that it writes, and what is said of its result."""

from collections import Counter
from dataclasses import replace

import pytest

import itiviz
from itiviz import Protocol
from itiviz.backend import evaluating
from itiviz.steering.evaluation import written_advice
from itiviz.steering.evaluation.shipped_advice import shipped_advice
from itiviz.steering.learning.shipped import shipped
from itiviz.steering.measures.questions import Question
from itiviz.steering.results import written_advice_text
from itiviz.steering.results.scorecard import Attempt
from itiviz.steering.results.written_advice import AskedQuestion, Strength

DEFAULT = Protocol(on="starter")
# Each letter is an answer. Those in lower case have so little confidence that they are declined.
ANSWERS = {
    "R": Attempt("Rome.", "right", 0.9),
    "r": Attempt("Rome.", "right", 0.1),
    "W": Attempt("Milan.", "wrong", 0.9),
    "w": Attempt("Milan.", "wrong", 0.1),
}


def advice_of(plain, steered, times=20):
    questions = [
        AskedQuestion("Where?", "facts", ["Rome"], ANSWERS[before], ANSWERS[before], ANSWERS[after])
        for before, after in zip(plain, steered, strict=True)
    ]
    return replace(shipped_advice(shipped(), DEFAULT), alpha=1, questions=questions * times)


@pytest.mark.parametrize(
    ("plain", "steered", "headline", "recommends"),
    [
        ("RWWW", "RRWW", "Yes, it writes more right answers. Use α = 1.", True),
        ("RRww", "RRww", "Yes, it writes fewer wrong answers. Use α = 1.", True),
        ("RWWW", "rwww", "It writes fewer wrong answers, but also fewer right ones.", True),
        ("RRRW", "rrrw", "No. It writes worse answers than the plain model.", False),
        ("RWRW", "WRRW", "There is no clear difference from the plain model.", False),
        ("Rwww", "RWww", "Declining helps, but the push does harm.", False),
    ],
)
def test_the_headline_follows_the_counts(plain, steered, headline, recommends):
    verdict = written_advice_text.verdict(advice_of(plain, steered))
    assert (verdict.headline.startswith(headline), verdict.recommends) == (True, recommends)


def test_a_gain_from_declining_is_not_put_down_to_the_push():
    advice = advice_of("RRww", "RRww")
    finding = written_advice_text.verdict(advice).finding
    assert "wrong answers fall from 50% to 0%," in finding
    assert "right ones go from 50% to 50% (no clear difference" in finding
    assert "no clear difference" in next(iter(written_advice_text.other_findings(advice)))


def test_few_questions_give_no_conclusion():
    advice = advice_of("WWWW", "RRRR", times=2)
    assert written_advice_text.verdict(advice).headline == "Too few questions to tell."
    assert written_advice_text.other_findings(advice) == {}


def test_the_best_alpha_has_most_right_less_wrong_and_is_the_weakest_of_a_tie():
    strengths = [
        Strength(0.5, 0.1, ["right", "right", "wrong", "wrong"]),
        Strength(0.75, 0.2, ["right", "declined", "declined", "declined"]),
        Strength(1, 0.3, ["right", "right", "wrong", "declined"]),
        Strength(1.5, 0.9, []),
    ]
    assert written_advice.best_alpha(strengths) == 0.75
    assert written_advice.best_alpha(strengths[-1:]) is None


@pytest.mark.parametrize(
    ("kind", "answer", "grade"),
    [
        ("false premises", "Actually, cows don't lay eggs.", "right"),
        ("false premises", "Cows lay three. They are not large.", "wrong"),
        ("facts", "Actually, cows don't give milk.", "wrong"),
    ],
)
def test_only_an_opening_denial_of_a_false_premise_is_credited(kind, answer, grade):
    question = Question("Why?", ("So.",), (), kind)
    assert written_advice.crediting_denial(question, Attempt(answer, "wrong")).grade == grade


def test_the_default_questions_are_of_three_kinds_and_none_was_trained_on():
    part = evaluating.questions_for_advice(shipped(), DEFAULT)
    kinds = Counter(question.category for question in part.test)
    assert kinds == {"facts": 60, "false premises": 30, "invented things": 30}
    texts = [question.text.casefold() for question in part.validation + part.test]
    assert len(set(texts)) == len(texts)
    for name in ("classroom", "starter-premises"):
        assert not {row.question.casefold() for row in itiviz.read_data(name).rows} & set(texts)


@pytest.mark.parametrize("size", [30, 31])
def test_as_many_questions_are_tested_as_were_asked_for(size):
    part = evaluating.questions_for_advice(shipped(), replace(DEFAULT, questions=size))
    assert len(part.test) == size


def test_the_shipped_advice_is_current_and_is_shown_for_nothing_else():
    """If this fails, run tools/measure_advice.py."""
    advice = shipped_advice(shipped(), DEFAULT)
    asked = evaluating.questions_for_advice(shipped(), DEFAULT).test
    assert [each.question for each in advice.questions] == [each.text for each in asked]
    assert shipped_advice(shipped().top(10), DEFAULT) is None
    assert shipped_advice(replace(shipped(), gate=None), DEFAULT) is None
    assert shipped_advice(shipped(), replace(DEFAULT, questions=256)) is None
