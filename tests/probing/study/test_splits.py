import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset, Row
from itiviz.probing.study.splits import split_by_question


def scattered(questions):
    """A question's rows lie far apart, and some questions have more than others."""
    numbers = range(int(2.5 * questions))
    rows = (Row(f"q{i % questions}", f"a{i}", i < questions) for i in numbers)
    return Dataset("contrast", tuple(rows))


@given(st.integers(10, 200), st.integers(0, 2**32 - 1))
def test_questions_are_divided_64_16_20_and_never_shared(count, seed):
    dataset = scattered(count)
    split = split_by_question(dataset, seed)
    questions = np.array([row.question for row in dataset.rows])
    parts = [set(questions[rows]) for rows in (split.train, split.validation, split.test)]
    assert sum(map(len, parts)) == len(set.union(*parts)) == count
    assert list(map(len, parts)) == pytest.approx([0.64 * count, 0.16 * count, 0.2 * count], abs=1)


def test_a_split_depends_on_the_seed_alone():
    first, again, other = (split_by_question(scattered(50), s).part.tolist() for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("dataset", "seed", "message"),
    [
        (scattered(9), 0, "at least 10 questions; this has 9"),
        (scattered(10), -1, "The seed must be between"),
        (Dataset("contrast", tuple(Row("", str(i), i == 0) for i in range(20))), 0, "one label"),
    ],
)
def test_data_that_cannot_be_split_is_refused(dataset, seed, message):
    with pytest.raises(ItivizError, match=message):
        split_by_question(dataset, seed)
