"""The everyday findings say no more than the statistics behind them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from itiviz.data.poles import TRUTH
from itiviz.probing.analysis import plain_words
from itiviz.probing.analysis.summaries import rounded_percent


def relation(*, p=1.0, layer_p=1.0, questions=100, tied=None, transfers=()):
    study = SimpleNamespace(saved_estimates={"validation": SimpleNamespace(n=questions)})
    overlap = SimpleNamespace(shared=range(14), chance=2.1, p=p, layer_p=layer_p)
    return SimpleNamespace(
        overlap=overlap,
        tied_overlap=tied,
        k=32,
        studies=(study, study),
        transfers=transfers,
        poles=TRUTH,
    )


def transfer(low, *, is_reliable=True, is_inverted=False, data="b"):
    auroc = SimpleNamespace(low=low, is_reliable=is_reliable)
    return SimpleNamespace(probes="a", data=data, auroc=auroc, is_inverted=is_inverted)


@pytest.mark.parametrize(
    ("figures", "answer"),
    [
        ({"p": 0.001, "layer_p": 0.001}, "More than by luck"),
        ({"p": 0.001}, "The same layers, at least"),
        ({}, "No more than by luck"),
        ({"tied": SimpleNamespace(shared=range(30), p=0, layer_p=0)}, "More than by luck"),
        ({"p": 0.001, "layer_p": 0.001, "questions": 6}, "Too few questions to tell"),
    ],
)
def test_shared_heads_are_judged_against_luck(figures, answer):
    finding = plain_words.same_heads(relation(**figures))
    assert finding.answer == answer
    assert "14 of their best 32 heads. Luck alone would give about 2." in finding.grounds


@pytest.mark.parametrize(
    ("transfers", "answer"),
    [
        ([transfer(0.6), transfer(0.7)], "Yes"),
        ([transfer(0.6), transfer(0.45)], "In part"),
        ([transfer(0.45), transfer(0.9, data="a")], "Not shown"),
        ([transfer(0.6), transfer(0.1, is_inverted=True)], "It can mislead"),
        ([transfer(0.9, is_reliable=False)], "Too few questions to tell"),
    ],
)
def test_only_reliable_transfers_to_other_data_count(transfers, answer):
    assert plain_words.carries_over(relation(transfers=transfers)).answer == answer


@pytest.mark.parametrize(
    ("questions", "low", "ending"),
    [(8, 0.1, "may be luck."), (100, -0.01, "better than that."), (100, 0.1, "%.")],
)
def test_the_best_head_is_doubted_unless_it_is_shown_to_lead(questions, low, ending, tiny_study):
    estimates = tiny_study.estimates
    vars(tiny_study)["estimates"] = estimates | {
        "lead": replace(estimates["lead"], n=questions, low=low)
    }
    assert plain_words.best_head(tiny_study).grounds.endswith(ending)


def test_a_browser_gets_the_percentages_that_python_prints():
    shares = (np.arange(385) / 384).astype(np.float32)  # Among them 56.25%.
    assert [f"{each:.1f}%" for each in rounded_percent(shares)] == [f"{x:.1%}" for x in shares]
    assert rounded_percent(shares)[216] == 56.2
