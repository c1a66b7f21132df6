"""How far `sound` and a flag can be trusted, on counts that can be followed by hand."""

import pytest

from itiviz.assumptions.benchmark.trust import trust_scores


def test_a_half_flawed_sample_is_reweighted_to_the_real_rate():
    flawed = ["false_assumption"] * 7 + ["sound"] * 2 + ["unchecked"]
    sound = ["false_assumption"] + ["sound"] * 6 + ["unchecked"] * 3
    trust = trust_scores(flawed + sound, [True] * 10 + [False] * 10)
    assert trust["cleared"] == pytest.approx(0.6)
    assert trust["flawed_among_sound"] == pytest.approx(2 / 8)
    # Of 1,000 questions, 130 are flawed. 91 of those are flagged and 26 are called sound. Of the
    # other 870, 87 are flagged and 522 are called sound.
    assert trust["at_real_rate"] == pytest.approx(
        {"accuracy": 0.874, "precision": 91 / 178, "flawed_among_sound": 26 / 548}
    )


def test_a_share_of_nothing_is_none():
    trust = trust_scores(["unchecked", "unchecked"], [True, False])
    assert trust["flawed_among_sound"] is None
    assert trust["at_real_rate"]["precision"] is None
    assert trust_scores(["sound"], [False]) is None
