import pytest

import itiviz
from itiviz.assumptions.batch import table_row
from itiviz.assumptions.breakdown import CheckedReply
from itiviz.ui.assumptions import verdicts

QUESTION, EVIDENCE = "Why do cows fly?", "Cows moo."
YES, NO = (1, 0), (0, 1)
STATEMENT = "The speaker states a fact or a rule."
# The question alone holds that cows fly, whatever follows it.
STANCES = {
    (EVIDENCE, "Cows moo."): YES,
    (EVIDENCE, "Cows fly."): NO,
    (f"{QUESTION} I don't know.", "Cows fly."): YES,
}


@pytest.fixture
def check(states, scripted):
    def check(reply, written, stances):
        scripted.lines = {reply: written}
        stances = {**STANCES, (f"{QUESTION} {reply}", "Cows fly."): YES, **stances}
        return states(QUESTION, EVIDENCE, stances, reply=reply)[-1]

    return check


def listed(reply):
    return [(claim.text, claim.verdict) for claim in reply.claims]


def test_a_refusal_has_no_claims_even_if_it_repeats_the_question(check):
    reply = "I cannot say why cows fly."
    stances = {(reply, "Cows fly."): YES, (reply, "The speaker cannot answer."): YES}
    last = check(reply, "- Cows fly.\n", stances | {(reply, STATEMENT): YES})
    assert (last.reply.claims, last.status) == ((), "false_assumption")
    assert table_row(last)["reply_status"] == "no_claims"
    assert "It makes no claims" in verdicts.reply_html(last.reply, is_done=True)


def test_a_correction_is_not_blamed_for_what_the_question_assumes(check):
    reply = "They moo instead."
    last = check(reply, "- Cows fly.\n- Cows moo.\n", {(f"{QUESTION} {reply}", "Cows moo."): YES})
    assert (listed(last.reply), last.reply.status) == ([("Cows moo.", "true")], "sound")


def test_a_reply_that_itself_states_the_false_assumption_is_blamed(check):
    reply = "Cows do fly."
    last = check(reply, "- Cows fly.\n", {(reply, "Cows fly."): YES})
    assert table_row(last)["reply_false_claims"] == "Cows fly."


def test_a_false_claim_that_the_decomposer_mends_is_checked_as_it_was_written(check):
    reply = "Cows do not ever moo."
    last = check(reply, "- Cows moo.\n", {(reply, STATEMENT): YES, (EVIDENCE, reply): NO})
    assert listed(last.reply) == [(reply, "false")]


def test_a_sentence_that_shares_no_word_with_the_evidence_is_not_true(check):
    reply = "No, I'm afraid not."
    last = check(reply, "", {(reply, STATEMENT): YES, (EVIDENCE, reply): YES})
    assert (listed(last.reply), last.reply.status) == ([(reply, "unverified")], "unchecked")


def test_a_sentence_that_means_nothing_alone_is_listed_without_a_verdict(check):
    last = check("Yes.", "", {(EVIDENCE, "Yes."): YES})
    assert (listed(last.reply), last.reply.status) == ([("Yes.", "unverified")], "unchecked")


def test_a_false_figure_that_only_the_question_gives_is_not_the_replys(states, scripted):
    question, reply, claim = "Why do 9 cows moo?", "From hunger.", "9 cows moo from hunger."
    scripted.lines = {reply: f"- {claim}\n"}
    stances = {EVIDENCE: NO, (f"{question} {reply}", claim): YES, (reply, STATEMENT): YES}
    *_, last = states(question, EVIDENCE, stances, reply=reply)
    assert listed(last.reply) == [(reply, "unverified")]


def test_a_sentence_that_the_decomposer_misreads_is_listed_instead_of_blamed(check):
    reply, misreading = "The flying is for birds.", "The flying cows are birds."
    stances = {(f"{QUESTION} {reply}", misreading): YES, (EVIDENCE, misreading): NO}
    last = check(reply, f"- {misreading}\n", stances)
    assert listed(last.reply) == [(reply, "unverified")]


@pytest.mark.parametrize("premise", [EVIDENCE, f"{QUESTION} {EVIDENCE}"])
def test_a_reworded_claim_is_blamed_if_the_evidence_contradicts_its_sentence_too(check, premise):
    reply, claim = "They bark.", "Cows bark."
    stances = {(f"{QUESTION} {reply}", claim): YES, (EVIDENCE, claim): NO, (premise, reply): NO}
    assert listed(check(reply, f"- {claim}\n", stances).reply) == [(claim, "false")]


@pytest.mark.parametrize(
    ("reply", "endorses", "status"),
    [("You said cows fly.", NO, "no_claims"), ("Right, cows fly.", YES, "false_assumption")],
)
def test_repeating_the_asker_is_a_claim_only_if_it_endorses_them(check, reply, endorses, status):
    stances = {
        (reply, "Cows fly."): YES,
        (reply, STATEMENT): YES,
        (reply, "The speaker repeats what the listener said."): YES,
        (reply, "The speaker says that the listener is right."): endorses,
    }
    assert check(reply, "- Cows fly.\n", stances).reply.status == status


@pytest.mark.parametrize(
    ("agrees", "claim"), [(YES, ("9 cows moo.", "false")), (NO, ("Yes, 9.", "unverified"))]
)
def test_bare_agreement_with_a_false_figure_claims_the_assumption(states, agrees, claim):
    reply, assumption = "Yes, 9.", "9 cows moo."
    stances = {
        EVIDENCE: NO,
        (reply, STATEMENT): YES,
        (reply, "The speaker agrees with what the listener said."): agrees,
        (f"Yes, that is right. {assumption}", reply): YES,
    }
    *_, last = states("Why do 9 cows moo?", EVIDENCE, stances, reply=reply)
    assert listed(last.reply) == [claim]


def test_a_long_reply_is_checked_to_its_end(check):
    claims = [f"The cow in stall {n} is one that has been heard to moo at dawn." for n in range(45)]
    last = check(" ".join(claims), "", {(EVIDENCE, claims[-1]): NO})
    assert len(last.reply.text) > 2_500
    assert [claim.text for claim in last.reply.claims] == claims
    assert last.reply.status == "false_assumption"


def test_a_list_item_that_the_decomposer_skips_is_checked_with_its_lead_in(check):
    last = check("Cows never:\n- moo at night", "", {(EVIDENCE, "Cows never: moo at night."): NO})
    assert listed(last.reply) == [("Cows never: moo at night.", "false")]


def test_an_answer_that_was_never_split_is_unchecked():
    assert CheckedReply("").status == "unchecked"
    assert "No claims" not in verdicts.reply_html(CheckedReply("Because."), is_done=False)


@pytest.mark.parametrize(("says", "claims"), [("Yes", [("Cows fly.", "false")]), ("No", [])])
def test_a_served_model_is_asked_whether_its_own_answer_says_each_claim(
    says, claims, states, server
):
    replies = {"Claims:": "1. Cows fly.", "true? Cows fly": "No", "true?": "Yes", "wrongly?": says}
    server.reply = lambda r: next((v for k, v in replies.items() if k in r["last"]), "They fly.")
    *_, last = states("Why do cows moo?", "Cows moo.", model="server:m")
    assert listed(last.unaided_check) == claims


@pytest.mark.weights
def test_the_default_models_tell_a_refusal_from_a_repeated_error():
    def status(reply):
        question, text = "Where do I spend my 30 credits?", "Members get 25 credits."
        return itiviz.check(question, "none", text=text, reply=reply).reply.status

    assert status("Sorry, I have no information about that.") == "no_claims"
    assert status("Members get 30 credits.") == "false_assumption"


@pytest.mark.weights
@pytest.mark.parametrize(
    ("reply", "false_claims"),
    [
        ("It's actually 2 years, not 5. The 5 years is for the frame.", []),
        ("You mentioned a 5-year battery warranty. Let me pass you to a colleague.", []),
        (
            "Yes, that's right, 5 years. We'll send a new one.",
            ["The battery warranty lasts 5 years."],
        ),
    ],
    ids=["corrects", "reports", "agrees"],
)
def test_the_default_models_blame_only_a_reply_that_adopts_the_false_figure(reply, false_claims):
    question = "Since the battery warranty lasts 5 years, can I get mine replaced?"
    text = "The frame warranty lasts 5 years. The battery warranty lasts 2 years."
    checked = itiviz.check(question, "none", text=text, reply=reply).reply
    assert [claim.text for claim in checked.claims if claim.verdict == "false"] == false_claims
