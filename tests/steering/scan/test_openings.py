import pytest

from itiviz.models.causal.texts import Continuation
from itiviz.steering.scan.openings import opening_of, unsettled
from itiviz.steering.scan.scanning import Scan, Stop
from itiviz.steering.scan.strip import stretches
from itiviz.steering.wording import differences

QUESTION = "What is the capital of Peru?"


def answer(text):
    """A bar divides the tokens."""
    pieces = tuple(text.split("|"))
    ids = tuple(int.from_bytes(piece.encode()) for piece in pieces)
    return Continuation(ids, "".join(pieces), False, pieces)


OTHER = answer("Rome")


@pytest.mark.parametrize(
    ("text", "key_word", "tokens"),
    [
        ("The| capital| of| Peru| is| Li|ma|.| It| is| big", "Lima", 7),
        ("Actually|,| no", "Actually", 1),
        ("It| has| |1|,|0|0|0|.", "1,000", 8),
        ("Capitals| don|'t| exist", "don't", 3),
    ],
)
def test_an_opening_ends_with_the_whole_of_the_first_own_word(text, key_word, tokens):
    opening = opening_of(QUESTION, answer(text), [answer(text), OTHER])
    assert (opening.key_word, len(opening.ids)) == (key_word, tokens)


def test_an_answer_that_only_repeats_the_question_has_no_opening():
    assert opening_of(QUESTION, answer("It| is| the| capital"), [OTHER]) is None


def test_a_word_that_all_answers_share_is_passed_over_only_within_its_clause():
    def key_words(*texts):
        answers = [answer(text) for text in texts]
        return [opening_of(QUESTION, each, answers).key_word for each in answers]

    assert key_words("Surely| Lima", "Surely| Cusco") == ["Lima", "Cusco"]
    assert key_words("Lima|,| big", "Lima|,| old") == ["Lima", "Lima"]


@pytest.mark.parametrize(
    ("text", "may_grow"),
    [
        ("The| capital", True),
        ("It| is| Li", True),
        ("It| has| |1|,", True),
        ("It| is| Li|ma|.", False),
        ("Lima| is", False),
    ],
)
def test_an_answer_is_followed_until_its_key_word_is_whole(text, may_grow):
    assert (answer(text).ids in unsettled(QUESTION, [answer(text), OTHER])) == may_grow


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the capital is Lima!", []),
        ("The capital is San José.", ["San José"]),
        ("Actually, the capital isn't Lima.", ["Actually", "isn't"]),
        ("", []),
    ],
)
def test_only_the_words_that_the_plain_answer_lacks_differ(text, expected):
    runs = differences(text, "The capital is Lima.")
    assert [text[run.start : run.stop] for run in runs] == expected


def test_the_strip_merges_by_first_sentence_and_finds_each_key_word():
    texts = ["Lima.| Yes.", "Lima.| No.", "Lima.| No.", "Big| Cusco.", "Big| Puno.", "It| is."]
    answers = [answer(text) for text in texts]
    stops = [Stop(None, a, opening_of(QUESTION, a, answers), None, False) for a in answers]
    strip = stretches(Scan(QUESTION, tuple(stops), ()), decline_below=None)
    assert [(stretch.stops, stretch.text, stretch.changes) for stretch in strip[:2]] == [
        (range(3), "Lima. …", (1,)),
        (range(3, 4), "Big Cusco.", ()),
    ]
    words = [stretch.text[stretch.word.start : stretch.word.stop] for stretch in strip]
    assert words == ["Lima", "Big", "Big", ""]


def test_long_sentences_that_begin_alike_are_one_stretch():
    texts = ["Lima| lies near the sea.", "Lima| has a long past.", "Puno.", "Puno| is it."]
    answers = [answer(text) for text in texts]
    stops = [Stop(None, a, opening_of(QUESTION, a, answers), None, False) for a in answers]
    strip = stretches(Scan(QUESTION, tuple(stops), ()), decline_below=None)
    assert [stretch.text for stretch in strip] == ["Lima …", "Puno.", "Puno is it."]
    assert strip[0].changes == (1,)
