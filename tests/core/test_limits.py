import math

import numpy as np
import pytest

from itiviz.core import limits
from itiviz.core.errors import ItivizError, first_line


def test_a_question_is_folded_and_may_reach_the_limit():
    assert limits.checked_question("  Why\tis\n it so? ") == "Why is it so?"
    assert limits.checked_question("x" * 2_000) == "x" * 2_000


@pytest.mark.parametrize(
    ("question", "message"),
    [("x" * 2_001, "2,001 characters; the limit is 2,000"), ("", "empty"), (" \n\t", "empty")],
    ids=["long", "empty", "blank"],
)
def test_a_bad_question_is_refused(question, message):
    with pytest.raises(ItivizError, match=message):
        limits.checked_question(question)


@pytest.mark.parametrize("value", [-0.1, 1_000.1, math.nan, math.inf])
def test_a_range_includes_its_ends_and_nothing_beyond(value):
    limits.check_range("α", 0, 0, 1_000)
    limits.check_range("α", 1_000, 0, 1_000)
    with pytest.raises(ItivizError, match="α must be between 0 and 1,000"):
        limits.check_range("α", value, 0, 1_000)


@pytest.mark.parametrize(
    ("check", "limit", "named"),
    [(limits.check_size, 50_000_000, "50 MB"), (limits.check_rows, 200_000, "200,000")],
)
def test_file_limits_are_exact_and_named(check, limit, named):
    check("big.csv", limit)
    with pytest.raises(ItivizError, match=rf"big\.csv .* the limit is {named}"):
        check("big.csv", limit + 1)


def test_a_study_larger_than_the_disk_is_refused(tmp_path):
    limits.check_disk(tmp_path, 1)
    with pytest.raises(ItivizError, match=r"on disk .* ITIVIZ_CACHE"):
        limits.check_disk(tmp_path, 10**20)


@pytest.mark.parametrize(
    ("size", "text"), [(50_000_000, "50 MB"), (1_260_000, "1.3 MB"), (2_500_000_000, "2.5 GB")]
)
def test_size_text(size, text):
    assert limits.size_text(size) == text


@pytest.mark.parametrize(
    ("message", "quoted"),
    [("\n first\nsecond", "first"), ("", "ValueError"), ("x" * 500, "x" * 200)],
    ids=["lines", "empty", "long"],
)
def test_a_library_error_is_cut_to_one_line(message, quoted):
    assert first_line(ValueError(message)) == quoted


@pytest.mark.parametrize("value", ["2", None])
def test_what_is_no_number_is_in_no_range(value):
    with pytest.raises(ItivizError, match="α must be a number"):
        limits.check_range("α", value, 0, 1_000)


@pytest.mark.parametrize("value", [3, 3.0, np.int64(3), np.float32(3)])
def test_a_whole_number_becomes_a_plain_int(value):
    assert repr(limits.whole_number("K", value)) == "3"


@pytest.mark.parametrize("value", [2.5, "3", None, math.nan, math.inf])
def test_anything_else_is_no_whole_number(value):
    with pytest.raises(ItivizError, match="K must be a whole number"):
        limits.whole_number("K", value)
