import pytest

from itiviz.confidence.features import own_word_tokens
from itiviz.confidence.grading import grade
from itiviz.data.quizzes import QuizQuestion
from itiviz.models.clients.calls import Caller


@pytest.mark.parametrize(
    ("question", "right", "answer", "expected"),
    [
        ("Which bulb makes you cry?", ["Onion"], "Onions do.", "right"),
        ("What are they?", ["berry"], "They are berries.", "right"),
        ("How many legs has a cat?", ["four"], "A cat has 4 legs.", "right"),
        ("How many?", ["1,000"], "There are 1000.", "right"),
        ("How many?", ["100"], "There are 1000.", "wrong"),
        ("How much?", ["3"], "It is 3.5.", "wrong"),
        ("Who played it?", ["Mühlfeld"], "MUHLFELD played it.", "right"),
        ("Which river?", ["The Nile"], "It is the river Nile.", "right"),
        ("Which country?", ["Oman"], "It is Romania.", "wrong"),
        ("Which decay is mildest?", ["alpha decay"], "The mildest decay is alpha.", "right"),
        ("Which decay is mildest?", ["alpha decay"], "The mildest is beta decay.", "wrong"),
        ("What has a carrot?", ["vitamin A"], "It has vitamin C.", "wrong"),
        ("Which vitamin has a carrot?", ["vitamin A"], "A carrot has vitamin C.", "wrong"),
        ("Which vitamin has a carrot?", ["vitamin A"], "It has vitamin A.", "right"),
        ("Where is Big Ben?", ["Big Ben", "London"], "Big Ben is in Leeds.", "wrong"),
        ("Which city?", ["Rome"], "It is Milan. It is old. Rome is older.", "wrong"),
        ("首都はどこ?", ["東京"], "首都は東京です。", "right"),
        ("Do cats bark?", ["no"], "No, they do not.", "right"),
        ("Do cats bark?", ["No."], "Yes, and no one minds.", "wrong"),
        ("Who wrote Zorblat?", [], "Jane Austen wrote it.", "wrong"),
        ("Who wrote Zorblat?", [], "I don't know.", "declined"),
        ("Which city?", ["Rome"], "", "declined"),
    ],
)
def test_short_answers_are_graded_by_their_words(question, right, answer, expected):
    assert grade(QuizQuestion(question, tuple(right)), answer, Caller()) == expected


@pytest.mark.parametrize(
    ("stance", "expected"), [((0.9, 0), "right"), ((0, 0.9), "wrong"), ((0.5, 0.3), "unclear")]
)
def test_a_right_answer_that_is_a_sentence_is_compared_by_entailment(scripted, stance, expected):
    question = QuizQuestion("When can I return it?", ("You have two weeks.",))
    scripted.stances["When can I return it? You have two weeks."] = stance
    assert grade(question, "Within a fortnight.", Caller()) == expected


def own(question, pieces):
    return ["".join(pieces[i] for i in word).strip() for word in own_word_tokens(question, pieces)]


def test_own_words_are_those_that_the_question_lacks():
    pieces = ["Actually", ",", " the", " capitals", " of", " Italy", " is", " Mil", "an", ", Milan"]
    assert own("What is the capital of Italy?", pieces) == ["Milan"]
    assert own("Is Mars or Earth smaller?", ["Mars", " is", " smaller"]) == ["Mars", "smaller"]
    assert own("Why?", ["…", "!"]) == ["…!"]
