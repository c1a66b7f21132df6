import pytest
from hypothesis import given
from hypothesis import strategies as st

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Dataset, Row

INTERLEAVED = Dataset("contrast", tuple(Row(f"q{i % 20}", f"a{i}", i < 20) for i in range(60)))


def test_rows_group_by_question_and_statements_by_their_text():
    texts = [("z", "x"), ("a", "x"), ("z", "y"), ("", "s"), ("", "t"), ("", "s")]
    dataset = Dataset("contrast", tuple(Row(q, a, a == "x") for q, a in texts))
    assert dataset.groups.tolist() == [0, 1, 0, 2, 3, 2]
    assert (dataset.questions, dataset.positives) == (4, 2)


def test_only_a_text_with_both_labels_draws_a_warning():
    rows = (Row("q", "a", True), Row("q", "a", True), Row("r", "a", False))
    assert Dataset("contrast", rows).warnings == []
    [warning] = Dataset("contrast", (*rows, Row("q", "a", False))).warnings
    assert "both labels: 1." in warning


@given(st.integers(1, 30), st.integers(0, 2**32 - 1))
def test_a_sample_keeps_whole_questions_in_order(limit, seed):
    sample = INTERLEAVED.sample(limit, seed)
    questions = {row.question for row in sample.rows}
    assert len(questions) == sample.questions == min(limit, 20)
    assert sample.rows == tuple(row for row in INTERLEAVED.rows if row.question in questions)


def test_a_sample_depends_on_the_seed_alone():
    assert INTERLEAVED.sample(5, 1) == INTERLEAVED.sample(5, 1) != INTERLEAVED.sample(5, 2)


@pytest.mark.parametrize(
    ("limit", "seed", "message"), [(0, 0, "at least 1"), (5, -1, "seed"), (5, 2**32, "seed")]
)
def test_a_bad_sample_is_refused(limit, seed, message):
    with pytest.raises(ItivizError, match=message):
        INTERLEAVED.sample(limit, seed)
