import pytest

import itiviz
from itiviz.steering.results import display


@pytest.mark.parametrize(
    ("subject", "key", "expected"),
    [
        ("directions", "direction", ["random", "ccs", "probe", "mass-mean"]),
        ("selection", "selection", ["all", "points", "heads"]),
        ("data", "k", [3, 3, 3, 3]),
    ],
)
def test_variants_differ_cost_the_same_kl_and_end_in_the_setting(
    subject, key, expected, tiny_study
):
    steering = itiviz.steer(tiny_study, alpha=2, heads=3)
    result, own = itiviz.compare(steering, subject), itiviz.evaluate(steering)
    rows = result["rows"]
    assert [row["settings"][0][key] for row in rows] == expected
    assert [row["kl"] for row in rows] == pytest.approx([own["kl"]] * len(rows), rel=0.05)
    assert len({row["steered"]["mc2"] for row in rows}) == len(rows)
    assert (rows[-1]["steered"], result["baseline"]) == (own["steered"], own["baseline"])
    assert len(display.comparison(result)) == len(result.tables()[subject]) == len(rows) + 1


def test_the_data_curve_ends_at_the_studys_own_accuracy(tiny_study):
    rows = itiviz.compare(itiviz.steer(tiny_study, alpha=1), "data")["rows"]
    assert [row["fitted_on"] for row in rows] == [2, 4, 10, 32]
    assert rows[-1]["accuracy"]["mean"] == pytest.approx(tiny_study.estimates["test"].mean)
    assert rows[0]["cosine"] < rows[-1]["cosine"] == pytest.approx(1)
