import numpy as np
import pytest

from itiviz.data.dataset import Dataset, Row
from itiviz.probing.probes import floors
from itiviz.probing.study.splits import Split

SPLIT = Split(np.repeat([0, 1, 2], [40, 30, 30]))
LABELS = np.arange(100) % 2 == 0


def dataset(labels=LABELS, answers=("a",) * 100, questions=("q",) * 100):
    return Dataset("contrast", tuple(map(Row, questions, answers, labels)))


@pytest.mark.parametrize("commoner", [True, False])
def test_the_majority_comes_from_training_rows(commoner):
    labels = (np.arange(100) < 30) == commoner
    assert floors.majority_guess(dataset(labels), SPLIT).tolist() == [commoner] * 100


@pytest.mark.parametrize("cues", [("It is not.", "It is."), ("1", "2"), ("是", "否"), ("", "?")])
def test_words_find_a_cue_in_the_answers_but_never_read_the_questions(cues):
    texts = np.where(LABELS, *cues).tolist()
    assert (floors.words_guess(dataset(answers=texts), SPLIT) == LABELS).all()
    assert (floors.words_guess(dataset(questions=texts), SPLIT) == LABELS).mean() == 0.5


def test_words_learn_from_training_rows_only():
    right = floors.words_guess(dataset(answers=[f"word{i}" for i in range(100)]), SPLIT) == LABELS
    assert (right[SPLIT.train].mean(), right[~SPLIT.train].mean()) == (1, 0.5)


def test_labels_are_shuffled_within_each_split():
    data = dataset()
    shuffled = floors.shuffled_labels(data, SPLIT, 0)
    for rows in (SPLIT.train, SPLIT.validation, SPLIT.test):
        assert shuffled[rows].sum() == LABELS[rows].sum()
        assert (shuffled[rows] != LABELS[rows]).any()
    assert (data.labels == LABELS).all()
    assert (floors.shuffled_labels(data, SPLIT, 0) == shuffled).all()
    assert (floors.shuffled_labels(data, SPLIT, 1) != shuffled).any()
