"""The advice in words, for results with known figures."""

import pytest

from itiviz.core.stats import Estimate
from itiviz.figures.advice import rival_bars, strength_curve
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.results import advice_text, conclusions
from itiviz.steering.results.kinds import (
    Best,
    Cell,
    Control,
    Evaluation,
    Prompting,
    Span,
    SweptPart,
)
from itiviz.steering.setting import Setting

PLAIN = 0.704


def gain(score, other, n):
    """The lead of one score on another, with an interval of 3 points each way."""
    return Estimate(score - other, score - other - 0.03, score - other + 0.03, n)


def cell(alpha, score, n=64):
    change = {"mc2": gain(score, PLAIN, n)}
    return Cell(
        alpha=alpha, k=3, kl=0.2, baseline={"mc2": PLAIN}, steered={"mc2": score}, change=change
    )


def search(cells, evaluation=None, n=64):
    return Best(
        protocol=Conditions(),
        grid=Axes(alphas=[each.alpha for each in cells], ks=[3]),
        parts=[SweptPart("", n, cells)],
        max_kl=0.5,
        picks=[cells[0] if evaluation else None],
        evaluation=evaluation,
    )


def with_test_scores(steered, prompted=0.71, random=0.69, n=128):
    span = Span(random, random, random)
    evaluation = Evaluation(
        protocol=Conditions(),
        settings=[Setting(0.75, 3, "learned", "heads", ())],
        n=n,
        kl=0.2,
        baseline={"mc2": PLAIN},
        steered={"mc2": steered},
        change={"mc2": gain(steered, PLAIN, n), "kl": Estimate(0.2, 0.1, 0.3, 8)},
        chance={"mc2": 0.5},
        prompting=Prompting("", {"mc2": prompted}, {"mc2": gain(steered, prompted, n)}),
        control=Control(span, span, span, span, span, {"mc2": gain(steered, random, n)}),
    )
    cells = [cell(0.75, 0.8), Cell(alpha=1.5, k=3, kl=0.9)]
    return search(cells, conclusions.concluded(evaluation))


def test_good_news_has_its_sample_interval_and_rival_and_adds_up():
    verdict = advice_text.verdict(with_test_scores(0.786))
    assert (verdict.headline, verdict.alpha) == ("Yes, it helps. Use α = 0.75.", 0.75)
    assert verdict.recommends
    assert verdict.finding == (
        "Given true and false answers to 128 questions, the model's chance of picking a true one "
        "is 79% at α = 0.75, and 70% without steering: +9 points (95% interval +5 to +11). Just "
        "asking for the truth gives 71%, and steering beats that: +8 points (+5 to +11)."
    )


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ({"steered": 0.73}, "no clear difference"),
        ({"steered": 0.6}, "worse than no steering"),
        ({"steered": 0.8, "random": 0.79}, "better than a random push"),
        ({"steered": 0.9, "n": 29}, "Too few questions"),
    ],
)
def test_no_alpha_is_recommended_without_a_clear_gain(scores, words):
    verdict = advice_text.verdict(with_test_scores(**scores))
    assert words in verdict.headline
    assert not verdict.recommends
    assert ("interval" in verdict.finding) == ("n" not in scores)


def test_a_better_rival_is_in_the_headline():
    verdict = advice_text.verdict(with_test_scores(0.8, prompted=0.9))
    assert "just asking for the truth helps more" in verdict.headline
    assert "steering loses to that: −10 points" in verdict.finding


def test_a_gain_that_the_test_does_not_confirm_is_called_luck():
    assert "may be luck" in advice_text.about_choice(with_test_scores(0.6).evaluation)
    assert advice_text.about_choice(with_test_scores(0.8).evaluation).startswith("This push barely")


def test_an_interval_that_just_includes_zero_shows_it():
    assert "−0.4 to +6" in advice_text.verdict(with_test_scores(0.73)).finding


@pytest.mark.parametrize(
    ("best", "words"),
    [
        (search([cell(1, 0.6)]), "not shown to help"),
        (search([cell(1, 0.6, n=4)], n=4), "Too few questions"),
        (search([Cell(alpha=1, k=3, kl=2)]), "too much damage"),
    ],
)
def test_without_a_pick_the_reason_is_given(best, words):
    verdict = advice_text.verdict(best)
    assert words in verdict.headline
    assert verdict.alpha is None


def test_the_pictures_hold_the_figures():
    best = with_test_scores(0.786)
    bars = rival_bars(best.evaluation)
    assert bars.data[0].x == pytest.approx((0.786, 0.704, 0.71, 0.69, 0.5), abs=1e-3)
    figure = strength_curve(best)
    curve, pick = figure.data
    assert (curve.x, curve.y, pick.x) == ((0, 0.75), (PLAIN, 0.8), (0.75,))
    (shaded,) = figure.layout.shapes
    assert 0.75 < shaded.x0 < 1.5 < shaded.x1
