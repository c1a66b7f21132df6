from itiviz.assumptions.answering.answer import NOT_SAID


def test_where_no_sentence_answers_the_answer_says_so(states, scripted):
    scripted.answer = "because"
    *_, last = states("Why do cows purr?", "Cows graze.")
    assert (last.answer, last.cited, last.generated) == (NOT_SAID, (), False)


def test_a_list_of_steps_is_quoted_whole(states):
    *_, last = states("How do I milk?", "To milk, follow these steps:\n\n1. Sit down.\n2. Pull.")
    assert all(words in last.answer for words in ("these steps:", "Sit down.", "Pull."))


def test_a_documents_own_question_is_quoted_with_all_its_answer(states):
    *_, last = states("Why is milk sour?", "Why is milk sour? It is old. Buy fresh milk.")
    assert all(words in last.answer for words in ("It is old.", "Buy fresh milk."))


def test_an_answer_says_first_that_its_main_assumption_is_unconfirmed(states):
    question = "Why do cows purr?"
    *_, last = states(question, "Cows graze.", {("Cows graze.", question): (0.1, 0)})
    assert last.answer.startswith("The sources do not confirm this: “Cows purr.”\nAccording to")
