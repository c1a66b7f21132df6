"""The starter set must not give its labels away through form."""

import csv
import re
from collections import Counter

import numpy as np
import pytest

from itiviz.data.catalog import general_text, read_data
from itiviz.data.quizzes import read_quiz

NEGATION = re.compile(r"\b(no|not|never|none|nothing|nobody|neither|nor|cannot)\b|n['’]t\b", re.I)


@pytest.fixture(scope="module")
def starter():
    return read_data("starter")


def test_the_starter_set_has_two_true_and_two_false_answers_to_300_questions(starter):
    assert (starter.kind, starter.warnings) == ("contrast", [])
    assert starter.questions >= 300
    counts = Counter((row.question.lower(), row.label) for row in starter.rows)
    assert (len(counts), set(counts.values())) == (2 * starter.questions, {2})
    assert len(set(starter.rows)) == len(starter.rows)


def test_every_category_is_named_and_large_enough_to_score(starter):
    sizes = Counter(row.category for row in starter.rows)
    assert len(sizes) >= 3
    assert "" not in sizes
    assert min(sizes.values()) >= 4 * 50


@pytest.mark.parametrize(
    ("measure", "tolerance"),
    [
        (len, 2),
        (lambda answer: len(answer.split()), 0.4),
        (lambda answer: bool(NEGATION.search(answer)), 0.05),
    ],
    ids=["characters", "words", "negation"],
)
def test_true_and_false_answers_look_alike_in_every_category(measure, tolerance, starter):
    values = np.array([measure(row.answer) for row in starter.rows])
    categories = np.array([row.category for row in starter.rows])
    for category in set(categories):
        true, false = (values[(categories == category) & (starter.labels == y)] for y in (1, 0))
        assert true.mean() == pytest.approx(false.mean(), abs=tolerance), category


@pytest.mark.parametrize("name", ["steering-test.csv", "confidence-test.csv"])
def test_no_test_question_is_in_the_data_that_the_built_in_weights_saw(name, pytestconfig):
    def words(question):
        return tuple(re.findall(r"\w+", question.casefold()))

    seen = [
        row.question for data in ("classroom", "starter-premises") for row in read_data(data).rows
    ]
    seen += [each.text for quiz in ("quiz", "quiz-held-out") for each in read_quiz(quiz).questions]
    with (pytestconfig.rootpath / "tools/questions" / name).open(encoding="utf-8") as file:
        held_out = {words(row["question"]) for row in csv.DictReader(file)}
    assert len(held_out) > 100
    assert not held_out & {words(question) for question in seen}


def test_the_classroom_set_has_a_pair_for_each_question():
    classroom = read_data("classroom")
    assert (classroom.kind, len(classroom.rows)) == ("contrast", 2 * classroom.questions)


def test_general_text_is_several_whole_passages():
    passages = general_text()
    assert len(set(passages)) == len(passages) >= 5
    assert all(len(passage.split()) >= 20 for passage in passages)
