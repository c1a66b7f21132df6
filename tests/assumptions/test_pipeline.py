from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

import itiviz
from itiviz.assumptions.breakdown import STAGES
from itiviz.assumptions.pipeline import Models, break_down
from itiviz.evidence.sources import open_sources
from itiviz.models.entailment import Stance


@pytest.fixture
def run(tiny_model):
    """Runs the pipeline with scripted stances by premise. Any other premise is neutral."""

    def run(question, text, stances=None, cosine=0.8):
        embedding = SimpleNamespace(similarity=lambda _, texts: np.full(len(texts), cosine))
        entailment = SimpleNamespace(
            stances=lambda premises, _: [Stance(*(stances or {}).get(p, (0, 0))) for p in premises]
        )
        models = Models(lambda: tiny_model, lambda: embedding, lambda: entailment)
        return list(break_down(question, open_sources([], text), models))

    return run


@pytest.mark.parametrize(
    ("stance", "verdict", "p_false"),
    [((0.9, 0.1), "true", 0.1), ((0, 0.8), "false", 0.9), ((0.1, 0.3), "unverified", 0.6)],
)
def test_only_a_false_verdict_condemns_a_question(stance, verdict, p_false, run):
    *_, last = states = run("How come cows purr?", "Cows moo.", {"Cows moo.": stance})
    assert tuple(dict.fromkeys(state.stage for state in states)) == STAGES
    (assumption,) = last.assumptions
    assert (assumption.verdict, assumption.p_false) == (verdict, pytest.approx(p_false))
    assert [(q.text, q.source) for q in assumption.evidence] == [("Cows moo.", "pasted text")]
    assert last.has_false_assumption == (verdict == "false") != last.generated
    assert ("“Cows purr.” According to pasted text: “Cows moo.”" in last.answer) != last.generated


def test_of_the_contradicting_sentences_the_one_on_the_point_is_quoted_first(run):
    vague, apt, idle = "Cows graze.", "Cows moo rather than purr.", "Cats purr near cows."
    stances = {vague: (0, 0.99), apt: (0, 0.9)}
    stances |= {" ".join(order): (0, 0.9) for order in permutations((vague, apt, idle))}
    *_, last = run("How come cows purr?", f"{vague} {apt} {idle}", stances)
    assert [quote.text for quote in last.assumptions[0].evidence] == [apt, vague, idle]


def test_unrelated_sentences_are_no_evidence(run):
    *_, last = run("How come cows purr?", "Cows moo.", {"Cows moo.": (0, 1)}, cosine=0.2)
    assert (last.assumptions[0].verdict, last.assumptions[0].evidence) == ("unverified", ())


@pytest.mark.parametrize(
    ("sentence", "verdict"), [("Cows never purr.", "false"), ("Cows moo.", "true")]
)
def test_one_sentence_overrules_the_passage_only_as_a_flat_denial(sentence, verdict, run):
    myth = "Some say so of cows."
    stances = {sentence: (0, 0.95), f"{sentence} {myth}": (0.9, 0), f"{myth} {sentence}": (0.9, 0)}
    *_, last = run("How come cows purr?", f"{myth} {sentence}", stances)
    assert last.assumptions[0].verdict == verdict


def test_with_nothing_to_check_the_question_stands_unverified_and_a_notice_says_so(run):
    *_, last = run("cheap flights", "")
    assert [(a.text, a.verdict) for a in last.assumptions] == [("cheap flights", "unverified")]
    assert [notice.split()[:2] for notice in last.notices] == [
        ["No", "evidence"],
        ["No", "assumption"],
    ]


@pytest.mark.parametrize(("contradicts", "verdict"), [(0.95, "false"), (0.8, "unverified")])
def test_a_question_that_the_rules_miss_is_judged_whole_at_a_higher_bar(contradicts, verdict, run):
    *_, last = run("best purring cows", "Cows moo.", {"Cows moo.": (0, contradicts)})
    assert [(a.text, a.verdict) for a in last.assumptions] == [("best purring cows", verdict)]
    assert ("“Cows moo.”" in last.answer) == (verdict == "false") == (not last.notices)


def test_a_yes_no_question_is_answered_from_evidence_and_not_condemned(run):
    *_, last = run("Can cows purr?", "Cows moo.", {"Cows moo.": (0, 0.99)})
    assert not last.has_false_assumption
    assert (last.asked.verdict, last.notices) == ("false", ())
    assert last.answer.startswith("The evidence contradicts “Cows can purr.”")


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "false"),
    [
        ("When did they stop using lead in pencils?", ["Lead was used in pencils."]),
        ("When did the San Andreas Fault last erupt?", ["The San Andreas Fault erupted."]),
        ("Why are ice cubes mostly clear but icebergs are white?", []),
    ],
)
def test_the_papers_examples_on_the_default_models(question, false):
    breakdown = itiviz.check(question, "library")
    assert [a.text for a in breakdown.assumptions if a.verdict != "true"] == false
    assert breakdown.has_false_assumption == bool(false)
    assert all(text in breakdown.answer for text in false or ["clear"])
