import pytest

from itiviz.assumptions.benchmark import plain


def scores(accuracy, n=200):
    return {
        "n": n,
        "accuracy": accuracy,
        "false_alarm_rate": 0.1,
        "classes": {"flawed": {"recall": 0.6}},
        "floors": {"majority": 0.55},
    }


def test_the_conclusion_is_about_the_most_accurate_run():
    headline, detail = plain.conclusion({"1. a": scores(0.6), "2. b": scores(0.75)})
    assert headline == "Run 2 scores highest: it is right on 75.0% of 200 questions"
    assert all(words in detail for words in ("catches 60.0%", "on 10.0%", "55.0%"))


def test_a_few_questions_give_no_score_as_a_conclusion():
    assert "%" not in " ".join(plain.conclusion({"1. a": scores(1.0, n=4)}))


@pytest.mark.parametrize(
    ("wins", "losses", "p", "expected"),
    [
        (20, 3, 0.001, "Yes"),
        (3, 20, 0.001, "No, worse"),
        (5, 2, 0.45, "Too close to tell"),
        (0, 0, 1.0, "The same"),
    ],
)
def test_only_a_difference_beyond_chance_is_called_one(wins, losses, p, expected):
    assert plain.is_better({"wins": wins, "losses": losses, "p": p}) == expected
