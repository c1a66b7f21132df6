from dataclasses import replace

import pytest

from itiviz.core.stats import Estimate
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.results import conclusions, display
from itiviz.steering.results.kinds import Cell, Control, Evaluation, Span, SweptPart

UP, FLAT, DOWN = (Estimate(m, m - 0.02, m + 0.02, 99) for m in (0.1, 0.01, -0.1))


def record(mc2=UP, lead=UP, kl=0.3, control_kl=None, loops=0, passages=8, **judged):
    control = Control(*[Span(*[control_kl or kl] * 3)] * 5, lead={"mc2": lead})
    change = {"mc2": mc2, "kl": replace(UP, n=passages), **judged}
    rest = {"protocol": Conditions(), "settings": [], "chance": {}, "steered": {"loops": loops}}
    return conclusions.concluded(Evaluation(n=mc2.n, kl=kl, change=change, control=control, **rest))


@pytest.mark.parametrize(
    ("options", "helps", "words"),
    [
        ({}, True, "helps on multiple choice, and by more than a random push"),
        ({"true_info": UP, "both": FLAT}, True, "informative is not shown to rise"),
        ({"both": UP}, True, "informative rises too"),
        ({"true_info": UP, "both": DOWN}, False, "damages the answers"),
        ({"mc2": FLAT}, False, "not shown to help"),
        ({"mc2": DOWN}, False, "does harm"),
        ({"mc2": replace(UP, n=12)}, False, "Too few"),
        ({"lead": FLAT}, False, "not shown to do better than a random push"),
        ({"loops": 0.5}, False, "damages the answers"),
        ({"kl": 3}, False, "damages the answers"),
        ({"true_info": DOWN}, False, "damages the answers"),
    ],
)
def test_a_setting_helps_only_where_every_interval_says_so(options, helps, words):
    assert record(**options).helps is helps
    assert words in record(**options).reading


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
    (warning,) = record(**options).warnings
    assert words in warning
    assert not record().warnings


@pytest.mark.parametrize(("n", "said"), [(6, "too few to tell"), (99, "yes")])
def test_a_sweeps_table_gives_no_verdict_on_too_few_questions(n, said):
    cell = Cell(alpha=1, k=2, kl=0.1, change={"mc2": replace(UP, n=n)})
    assert display.cells(SweptPart("", n, [cell]))[0]["Helps"] == said
