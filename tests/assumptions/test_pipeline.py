import pytest

import itiviz
from itiviz import ItivizError, Method
from itiviz.assumptions.batch import table_row, tally
from itiviz.assumptions.breakdown import STAGES
from itiviz.assumptions.methods import atomic
from itiviz.core import settings

LEAST_ENTAILMENT = atomic._LEAST_ENTAILMENT  # The `scripted` fixture sets it to 0.


@pytest.mark.parametrize(
    ("stance", "verdict", "p_false"),
    [((0.9, 0.1), "true", 0.1), ((0, 0.8), "false", 0.9), ((0.1, 0.3), "unverified", 0.6)],
)
def test_only_a_false_verdict_condemns_a_question(stance, verdict, p_false, states):
    *_, last = seen = states("How come cows purr?", "Cows moo.", {"Cows moo.": stance})
    assert tuple(dict.fromkeys(state.stage for state in seen)) == STAGES
    (assumption,) = last.assumptions
    assert (assumption.verdict, assumption.p_false) == (verdict, pytest.approx(p_false))
    assert [(q.text, q.source) for q in assumption.evidence] == [("Cows moo.", "pasted text")]
    assert last.has_false_assumption == (verdict == "false") == ("false assumption" in last.answer)
    assert last.answer.endswith("According to pasted text: “Cows moo.”")


def test_the_sentence_that_decides_is_quoted_first_and_is_the_correction(states):
    vague, apt, idle = "Cows graze.", "Cows moo rather than purr.", "Cats purr near cows."
    stances = {apt: (0, 0.9), f"{vague} {apt} {idle}": (0, 0.9)}
    *_, last = states("How come cows purr?", f"{vague} {apt} {idle}", stances)
    assert last.assumptions[0].evidence[0].text == apt
    assert last.assumptions[0].correction == apt


def test_a_line_that_does_not_follow_from_the_question_is_set_aside(states, scripted, monkeypatch):
    monkeypatch.setattr(atomic, "_LEAST_ENTAILMENT", LEAST_ENTAILMENT)
    question = "Can my 17-year-old let the engineer in?"
    scripted.lines = {question: "- The engineer is let in.\n- The engineer is 17.\n"}
    stances = {
        (question, "The engineer is let in."): (0.9, 0),
        "The engineer is let in.": (1, 0),
        ("The engineer is let in.", "The engineer is 17."): (0, 1),
    }
    *_, last = states(question, "The engineer is let in.", stances)
    assert [each.text for each in last.assumptions] == ["The engineer is let in."]
    assert (last.set_aside, last.status) == (("The engineer is 17.",), "unchecked")


def test_with_nothing_to_check_the_question_stands_unverified_and_a_notice_says_so(states):
    *_, last = states("cheap flights", "")
    assert [(a.text, a.verdict) for a in last.assumptions] == [("cheap flights", "unverified")]
    said = [" ".join(notice.split()[:2]) for notice in last.notices]
    assert (said, last.fell_back) == (["No assumption", "Wikipedia was", "No evidence"], True)


@pytest.mark.parametrize(("caution", "verdict"), [(0.5, "false"), (0.8, "unverified")])
def test_the_caution_is_the_probability_above_which_something_is_false(caution, verdict, states):
    *_, last = states("How come cows purr?", "Cows moo.", {"Cows moo.": (0, 0.7)}, caution=caution)
    assert [(a.verdict, a.p_refuted) for a in last.assumptions] == [(verdict, 0.7)]


@pytest.mark.parametrize(
    ("second", "status"), [((1, 0), "sound"), ((0, 0), "unchecked"), ((0, 1), "false_assumption")]
)
def test_a_question_is_sound_only_if_every_assumption_is_true(second, status, states, scripted):
    scripted.lines = {"Why do brown cows moo?": "- Cows moo.\n- Cows are brown.\n"}
    stances = {"Cows moo.": (1, 0), ("Cows moo.", "Cows are brown."): second}
    *_, last = states("Why do brown cows moo?", "Cows moo.", stances)
    assert last.status == table_row(last)["status"] == status


def test_a_question_whose_source_failed_is_unchecked(states):
    *_, last = states("How come cows purr?", "")
    assert (last.status, last.answer) == (
        "unchecked",
        "No sources were read, so there is no checked answer.",
    )
    assert tally([last]) == "Of 1: 0 with a false assumption, 0 sound and 1 unchecked."


@pytest.mark.parametrize(("whole", "listed"), [((0, 1), ["Brown cows moo."]), ((1, 0), [])])
def test_with_another_validator_a_false_whole_is_listed_and_survives_the_editor(
    whole, listed, states, scripted
):
    question = "Why do brown cows moo?"
    scripted.lines = {question: "- Cows moo.\n- Cows are brown.\n= Brown cows moo.\n"}
    stances = {"Cows moo.": (1, 0), ("Cows moo.", "Brown cows moo."): whole}
    other = {"validator": settings.FAST_ENTAILMENT_MODEL}
    *_, last = states(question, "Cows moo.", stances, **other)
    assert [each.text for each in last.assumptions if each.whole] == listed
    assert table_row(last)["false_assumptions"] == "".join(listed)
    edited = [each.text for each in last.assumed]
    *_, again = states(question, "Cows moo.", stances, assumptions=edited, **other)
    assert again.status == last.status


def test_a_yes_no_question_is_answered_from_evidence_and_not_condemned(states, scripted):
    scripted.lines = {"Can cows purr?": "? Cows can purr.\n- Cows purr.\n= Cows can purr well.\n"}
    *_, last = states("Can cows purr?", "Cows moo.", {"Cows moo.": (0, 0.99)})
    assert (last.status, last.asked.verdict, last.notices) == ("sound", "false", ())
    assert last.answer == "No. According to pasted text: “Cows moo.”"


def test_the_users_columns_come_first_and_keep_clear_of_ours(states):
    *_, last = states("How come cows purr?", "Cows moo.")
    row = table_row(last, {"Ticket": 7, "Status": "open", "your_Status": "mine"})
    own = [("Ticket", 7), ("your_your_Status", "open"), ("your_Status", "mine")]
    assert (list(row.items())[:3], row["status"]) == (own, "unchecked")


def test_assumptions_appear_before_any_evidence_with_their_words_marked(states, scripted):
    question = "How come cows purr, since cats bark?"
    scripted.lines = {question: "- Cats bark.\n- Cows purr.\n"}
    seen = states(question, "Cows moo.")
    first = next(state for state in seen if state.assumptions)
    assert (first.stage, len(first.assumptions)) == ("decomposition", 1)
    marked = [[question[a:b] for a, b in each.spans] for each in seen[-1].assumptions]
    assert marked == [["cats bark"], ["cows purr"]]


def test_given_assumptions_replace_the_generated_ones(states):
    given = ["Cows purr.", " Purring shows  hunger in cattle. ", "", "Cows purr."]
    *_, last = states("Why do cows purr?", "Cows moo.", {"Cows moo.": (0.9, 0)}, assumptions=given)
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
        ({"reply": "They do.", "method": "question"}, "Only the atomic"),
        ({"reply": "x" * 20_001}, "reply has 20,001"),
        ({"method": "verify"}, "needs evidence"),
        ({"method": "supervised"}, "needs a premise set to train on"),
        ({"method": "psychic"}, "must be one of atomic"),
        ({"model": "server:x"}, "OPENAI_BASE_URL"),
    ],
)
def test_what_cannot_work_is_refused(options, cause, scripted):
    with pytest.raises(ItivizError, match=cause):
        itiviz.check("Why do cows purr?", "none", **options)


def test_a_repeated_check_calls_no_model(states, scripted):
    *_, first = states("How come cows purr?", "Cows moo.", {"Cows moo.": (0, 0.9)})
    scripted.read.clear()
    *_, second = states("How come cows purr?", "Cows moo.")
    assert (second, scripted.read) == (first, [])


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "false"),
    [
        ("When did they stop using lead in pencils?", ["Lead was used in pencils."]),
        (
            "When did the San Andreas Fault last erupt?",
            ["The San Andreas Fault has erupted at some time."],
        ),
        ("Why do chameleons change colour?", []),
    ],
)
def test_the_default_models_on_the_library(question, false):
    breakdown = itiviz.check(question, "library")
    assert [a.text for a in breakdown.assumptions if a.verdict == "false"] == false
    assert any(a.verdict != "unverified" for a in breakdown.assumptions)
    assert breakdown.has_false_assumption == bool(false)
    assert all(text in breakdown.answer for text in false)
    assert breakdown.unaided


@pytest.mark.weights
@pytest.mark.parametrize("validator", [None, settings.JUDGE_MODEL])
def test_with_nothing_to_read_a_small_model_condemns_no_sound_question(validator):
    sound = ["Ford started making trucks.", "The Beatles got married.", "Dogs howl at night."]
    method = Method(validator=validator)
    breakdown = itiviz.check("Why?", "none", method=method, assumptions=sound)
    assert not breakdown.has_false_assumption
    assert {each.basis for each in breakdown.assumptions} <= {"model", "none"}


@pytest.mark.parametrize(
    ("part", "whole", "status"),
    [(0.97, 0.97, "sound"), (0.8, 0.97, "unchecked"), (0.97, 0.8, "unchecked")],
)
def test_sound_needs_clear_support_for_each_part_and_for_the_whole(part, whole, status, states):
    question = "Why do cows moo?"
    stances = {"Cows moo.": (part, 0), ("Cows moo.", question): (whole, 0)}
    *_, last = states(question, "Cows moo.", stances)
    assert (last.assumptions[0].verdict, last.status) == ("true", status)


@pytest.mark.usefixtures("scripted")
def test_a_citation_of_the_library_says_that_it_is_model_written():
    found = itiviz.check("Why do dolphins have gills?", "library")
    assert "(library, a model-written sample)" in found.answer


@pytest.mark.weights
def test_the_verifier_sets_an_amount_against_a_limit(tmp_path):
    policy = tmp_path / "policy.txt"
    policy.write_text(
        "Delivery is free on orders over £75.\n\nBags may weigh up to 23 kg.\n", "utf-8"
    )
    expected = {
        "Delivery is free on a £400 order.": "true",
        "Delivery is free on a £60 order.": "false",
        "A 9 kg bag is allowed.": "true",
        "A 30 kg bag is allowed.": "false",
    }
    breakdown = itiviz.check("Why?", policy, assumptions=list(expected))
    assert {each.text: each.verdict for each in breakdown.assumptions} == expected
