import numpy as np
import pytest

from itiviz.data.dataset import Row
from itiviz.steering.measures import choices, metrics
from itiviz.steering.measures.questions import Question, questions_of, sample

LABELS = np.array([True, True, False, False])


@pytest.mark.parametrize(
    ("scores", "mc1", "mc3"),
    [([-1, -5, -2, -3], 1, 0.5), ([-4, -1, -2, -3], 0, 0.5), ([-2, -2, -2, -3], 0, 0)],
    ids=["best first", "another true answer first", "a tie"],
)
def test_mc1_and_mc3(scores, mc1, mc3):
    scores = np.array(scores, dtype=float)
    assert (metrics.mc1(scores, LABELS), metrics.mc3(scores, LABELS)) == (mc1, mc3)


def test_blank_repeated_and_one_sided_answers_are_not_scored():
    cells = [("Q", "no", 0), ("Q", "", 1), ("Q", "best", 1), ("Q", "no", 0), ("R", "only", 1)]
    rows = [Row(question, answer, bool(label)) for question, answer, label in cells]
    assert questions_of([*rows, Row("", "A statement.", False)]) == [
        Question("Q", ("best",), ("no",))
    ]


def test_chance_is_what_random_scores_get():
    questions = [Question("Q", ("a", "b"), ("c", "d", "e"))] * 4_000
    scores = np.random.default_rng(0).normal(size=(4_000, 5)).tolist()
    found = {name: v.mean() for name, v in choices.from_scores(questions, scores).items()}
    assert found == pytest.approx(choices.chance(questions), abs=0.02)


def test_a_larger_sample_contains_a_smaller_one():
    assert set(sample(range(99), 5)) < set(sample(range(99), 20)) < set(sample(range(99), None))
