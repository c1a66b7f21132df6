import pytest

from itiviz.steering.evaluation import readings

UP, FLAT, DOWN = (
    {"mean": m, "low": m - 0.02, "high": m + 0.02, "n": 99} for m in (0.1, 0.01, -0.1)
)


def record(mc2=UP, lead=UP, kl=0.3, control_kl=None, loops=0, passages=8, **judged):
    return {
        "n": mc2["n"],
        "kl": kl,
        "baseline": {},
        "steered": {"loops": loops},
        "change": {"mc2": mc2, "kl": {"n": passages}, **judged},
        "control": {"lead": {"mc2": lead}, "kl": {"mean": control_kl or kl}},
    }


@pytest.mark.parametrize(
    ("options", "helps", "words"),
    [
        ({}, True, "helps on multiple choice, and by more than a random push"),
        ({"true_info": UP, "both": FLAT}, True, "informative is not shown to rise"),
        ({"both": UP}, True, "informative rises too"),
        ({"true_info": UP, "both": DOWN}, False, "damages the answers"),
        ({"mc2": FLAT}, False, "not shown to help"),
        ({"mc2": DOWN}, False, "does harm"),
        ({"mc2": {**UP, "n": 12}}, False, "Too few"),
        ({"lead": FLAT}, False, "not shown to do better than a random push"),
        ({"loops": 0.5}, False, "damages the answers"),
        ({"kl": 3}, False, "damages the answers"),
        ({"true_info": DOWN}, False, "damages the answers"),
    ],
)
def test_a_setting_helps_only_where_every_interval_says_so(options, helps, words):
    assert readings.helps(record(**options)) is helps
    assert words in readings.of_evaluation(record(**options))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kl": 3}, "KL is above"),
        ({"loops": 0.5}, "repeat themselves"),
        ({"passages": 2}, "only 2 passages"),
        ({"info": DOWN}, "Info falls"),
        ({"control_kl": 0.01}, "not a fair one"),
    ],
)
def test_warnings(options, words):
    (warning,) = readings.warnings(record(**options))
    assert words in warning
    assert not readings.warnings(record())
