"""The benchmark's formulas, on bare arrays."""

from itertools import product

import numpy as np
import pytest
from sklearn.metrics import f1_score

from itiviz.assumptions.benchmark.scores import calibration_error, macro_f1


def test_macro_f1_equals_scikit_learns_also_where_a_class_is_missing():
    vectors = [np.array(values) for values in product([False, True], repeat=3)]
    for labels, flagged in product(vectors, repeat=2):
        expected = f1_score(labels, flagged, average="macro")
        assert macro_f1(labels, flagged) == pytest.approx(expected)


def test_errors_cancel_within_a_calibration_bin_but_not_across_bins():
    labels = np.array([True, False])
    assert calibration_error(np.array([0.5, 0.5]), labels) == 0
    assert calibration_error(np.array([0.9, 0.3]), labels) == pytest.approx((0.1 + 0.3) / 2)
