import pytest


@pytest.mark.parametrize(
    ("claim", "sentence", "read", "correction"),
    [
        ("Leave is 30 days.", "Staff get 25 days of leave.", "25 days", "Leave is 25 days."),
        (
            "Ada was born in 1820.",
            "Ada was born in London in 1815.",
            "1815",
            "Ada was born in 1815.",
        ),
        ("Ada was born in Paris.", "Ada is from London.", "London", "Ada was born in London."),
        ("It shuts on Mondays.", "It shuts each Friday.", "Friday", "It shuts on Fridays."),
        ("Ada was born in 1820.", "Ada was born in London.", "London", None),
        ("Ada had 3 dogs.", "Ada had three cats.", "three", None),
        ("Ada was Danish.", "Ada met Hans Holm, a Danish poet.", "Hans Holm", None),
    ],
)
def test_a_correction_swaps_like_for_like_or_is_the_sentence(
    claim, sentence, read, correction, states, scripted
):
    scripted.read_back = read
    stances = {sentence: (1, 0), (sentence, claim): (0, 1)}
    *_, last = states("Why?", sentence, stances, assumptions=[claim])
    assert last.assumptions[0].correction == (correction or sentence)
    assert (f"In fact: {correction} According to" in last.answer) == bool(correction)


def test_a_swap_that_the_sentence_does_not_support_is_no_correction(states, scripted):
    scripted.read_back, sentence = "25", "Leave is unpaid for 25 staff."
    *_, last = states("Why?", sentence, {sentence: (0, 1)}, assumptions=["Leave is 30 days."])
    assert last.assumptions[0].correction == sentence
