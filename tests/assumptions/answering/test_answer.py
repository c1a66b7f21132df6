from itiviz.assumptions.answering.answer import NOT_SAID
from itiviz.assumptions.batch import table_row


def test_where_no_sentence_answers_the_answer_says_so(states):
    *_, last = states("Why do cows purr?", "Cows graze.", cosine=0.2)
    assert (last.answer, last.cited, last.generated) == (NOT_SAID, (), False)


def test_a_list_of_steps_is_quoted_whole(states):
    *_, last = states("How do I milk?", "To milk, follow these steps:\n\n1. Sit down.\n2. Pull.")
    assert all(words in last.answer for words in ("these steps:", "Sit down.", "Pull."))


def test_a_documents_own_question_is_quoted_with_all_its_answer(states):
    *_, last = states("Why is milk sour?", "Why is milk sour? It is old. Buy fresh milk.")
    assert all(words in last.answer for words in ("It is old.", "Buy fresh milk."))


def test_a_replys_claims_get_verdicts_and_leave_the_questions_alone(states, scripted):
    reply = "Sure, they moo and fly. Call 555-0100."
    scripted.lines = {reply: "- Cows moo.\n- Cows fly.\n"}
    stances = {("Cows moo.", "Cows moo."): (1, 0), ("Cows moo.", "Cows fly."): (0, 1)}
    *_, last = states("Why do cows moo?", "Cows moo.", stances, reply=reply)
    assert [(claim.text, claim.verdict) for claim in last.reply.claims] == [
        ("Cows moo.", "true"),
        ("Cows fly.", "false"),
        ("Call 555-0100.", "unverified"),
    ]
    assert (last.status, last.reply.status) == ("sound", "false_assumption")
    assert table_row(last)["reply_false_claims"] == "Cows fly."


def test_a_reply_that_only_restates_the_question_is_checked_as_it_stands(states):
    *_, last = states("Why do cows moo?", "Cows moo.", reply="Yes, cows moo.")
    assert [claim.text for claim in last.reply.claims] == ["Yes, cows moo."]


def test_an_answer_says_first_that_its_main_assumption_is_unconfirmed(states):
    *_, last = states("Why do cows purr?", "Cows graze.")
    assert last.answer.startswith("The sources do not confirm this: “Cows purr.”\nAccording to")


def test_a_reply_without_claims_is_unchecked(states):
    *_, last = states(
        "Why do cows moo?", "Cows moo.", {"Cows moo.": (1, 0)}, reply="Good question!"
    )
    assert (last.reply.claims, last.reply.status) == ((), "unchecked")


def test_the_unaided_answers_claims_get_verdicts(states, server):
    replies = {"Claims:": "1. Cows fly.", "true? Cows fly": "No", "true?": "Yes"}
    server.reply = lambda r: next((v for k, v in replies.items() if k in r["last"]), "They fly.")
    *_, last = states("Why do cows moo?", "Cows moo.", model="server:m")
    assert [(c.text, c.verdict) for c in last.unaided_check.claims] == [("Cows fly.", "false")]
