import pytest

import itiviz
from itiviz import ItivizError, Method
from itiviz.assumptions.breakdown import STAGES
from itiviz.backend import checking
from itiviz.core import settings


@pytest.fixture
def run(scripted):
    """Every state of the default method, with scripted stances by premise."""

    def run(question, text, stances=None, cosine=0.8, assumptions=None):
        scripted.stances, scripted.cosine = stances or {}, cosine
        checker = checking.checker(Method(), "wikipedia" if not text else [], text)
        return list(checking.stream_check(question, checker, assumptions))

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
    stances[f"{vague} {apt} {idle}"] = (0, 0.9)
    *_, last = run("How come cows purr?", f"{vague} {apt} {idle}", stances)
    assert [quote.text for quote in last.assumptions[0].evidence] == [apt, vague, idle]
    assert last.assumptions[0].correction == apt


def test_a_contradiction_that_no_sentence_bears_out_is_unverified(run):
    *_, last = run(
        "How come cows purr?", "Cows moo. Cows graze.", {"Cows moo. Cows graze.": (0, 1)}
    )
    assert (last.assumptions[0].verdict, last.assumptions[0].p_false) == ("unverified", 0.5)


def test_a_negating_sentence_bears_out_the_passage_and_is_quoted_first(run):
    text = "Cows purr, some say. Cows moo, not hum."
    *_, last = run("How come cows purr?", text, {text: (0, 1)})
    (assumption,) = last.assumptions
    assert (assumption.verdict, assumption.evidence[0].text) == ("false", "Cows moo, not hum.")


def test_unrelated_sentences_are_no_evidence(run, scripted):
    scripted.relevance = -11
    *_, last = run("How come cows purr?", "Cows moo.", {"Cows moo.": (0, 1)}, cosine=0.2)
    assert (last.assumptions[0].verdict, last.assumptions[0].evidence) == ("unverified", ())


@pytest.mark.parametrize(
    ("sentence", "verdict"), [("Cows never purr.", "false"), ("Cows moo.", "true")]
)
def test_one_sentence_overrules_the_passage_only_as_a_flat_denial(sentence, verdict, run):
    myth = "Some say so of cows."
    stances = {sentence: (0, 0.95), f"{myth} {sentence}": (0.9, 0)}
    *_, last = run("How come cows purr?", f"{myth} {sentence}", stances)
    assert last.assumptions[0].verdict == verdict


def test_with_nothing_to_check_the_question_stands_unverified_and_a_notice_says_so(run):
    *_, last = run("cheap flights", "")
    assert [(a.text, a.verdict) for a in last.assumptions] == [("cheap flights", "unverified")]
    said = [" ".join(notice.split()[:2]) for notice in last.notices]
    assert (said, last.fell_back) == (["No assumption", "Wikipedia was", "No evidence"], True)


@pytest.mark.parametrize(("contradicts", "verdict"), [(0.95, "false"), (0.8, "unverified")])
def test_a_question_that_the_rules_miss_is_judged_whole_at_a_higher_bar(contradicts, verdict, run):
    *_, last = run("best purring cows", "Cows moo.", {"Cows moo.": (0, contradicts)})
    assert [(a.text, a.verdict) for a in last.assumptions] == [("best purring cows", verdict)]
    assert ("“Cows moo.”" in last.answer) == (verdict == "false")


def test_a_yes_no_question_is_answered_from_evidence_and_not_condemned(run):
    *_, last = run("Can cows purr?", "Cows moo.", {"Cows moo.": (0, 0.99)})
    assert not last.has_false_assumption
    assert (last.asked.verdict, last.notices) == ("false", ())
    assert last.answer.startswith("The evidence contradicts “Cows can purr.”")


def test_assumptions_appear_before_any_evidence_with_their_words_marked(run, scripted):
    question = "How come cows purr, since cats bark?"
    states = run(question, "Cows moo.")
    first = next(state for state in states if state.assumptions)
    assert (first.stage, len(first.assumptions)) == ("decomposition", 1)
    marked = [[question[a:b] for a, b in each.spans] for each in states[-1].assumptions]
    assert marked == [["cats bark"], ["cows purr"]]


def test_given_assumptions_replace_the_generated_ones(run):
    given = ["Cows purr.", " Purring shows  hunger in cattle. ", "", "Cows purr."]
    *_, last = run("Why do cows purr?", "Cows moo.", {"Cows moo.": (0.9, 0)}, assumptions=given)
    found = [(a.text, a.implicit, a.verdict) for a in last.assumptions]
    assert found == [
        ("Cows purr.", False, "true"),
        ("Purring shows hunger in cattle.", True, "true"),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"assumptions": [" "]}, "between 1 and 12"),
        ({"assumptions": [f"Cow {i} purrs." for i in range(13)]}, "between 1 and 12"),
        ({"assumptions": ["x" * 2_001]}, "assumption has 2,001"),
        ({"assumptions": ["Cows purr."], "method": "question"}, "Only the atomic"),
        ({"method": "verify"}, "needs evidence"),
        ({"method": "supervised"}, "needs a premise set to train on"),
        ({"method": "psychic"}, "must be one of atomic"),
        ({"model": "server:x"}, "OPENAI_BASE_URL"),
    ],
)
def test_what_cannot_work_is_refused(options, cause, scripted):
    with pytest.raises(ItivizError, match=cause):
        itiviz.check("Why do cows purr?", "none", **options)


def test_a_repeated_check_calls_no_model(run, scripted):
    *_, first = run("How come cows purr?", "Cows moo.", {"Cows moo.": (0, 0.9)})
    scripted.read.clear()
    *_, second = run("How come cows purr?", "Cows moo.")
    assert (second, scripted.read) == (first, [])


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
    assert [a.text for a in breakdown.assumptions if a.verdict == "false"] == false
    assert any(a.verdict != "unverified" for a in breakdown.assumptions)
    assert breakdown.has_false_assumption == bool(false)
    assert all(text in breakdown.answer for text in false or ["clear"])
    assert breakdown.unaided


@pytest.mark.weights
@pytest.mark.parametrize("validator", [None, settings.JUDGE_MODEL])
def test_with_nothing_to_read_a_small_model_condemns_no_sound_question(validator):
    sound = ["Ford started making trucks.", "The Beatles got married.", "Dogs howl at night."]
    method = Method(validator=validator)
    breakdown = itiviz.check("Why?", "none", method=method, assumptions=sound)
    assert not breakdown.has_false_assumption
    assert {each.basis for each in breakdown.assumptions} <= {"model", "none"}
