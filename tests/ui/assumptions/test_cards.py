"""The answer's lines and quotes, as the page lays them out."""

import re

import pytest

from itiviz.assumptions.breakdown import Assumption, Breakdown, Quote
from itiviz.ui.assumptions import answer, cards, quotes


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("It takes **14 days**, or **a week**.", "It takes <b>14 days</b>, or <b>a week</b>."),
        ("**Note:**it shuts.", "<b>Note:</b>it shuts."),
        ("**No dogs.", "No dogs."),
        ("No cats.**", "No cats."),
        ("2**3 and 4**2, or a ** b ** c", "2**3 and 4**2, or a ** b ** c"),
        ("**<img src=x>**", "<b>&lt;img src=x&gt;</b>"),
    ],
)
def test_markdowns_bold_is_shown_as_bold_and_other_stars_stay(words, expected):
    assert quotes.prose_html(words) == expected


def test_the_refutation_and_a_quoted_list_each_have_their_own_label():
    against = Quote("It costs 5.", "fees.md", "", contradicts=0.9)
    items = (Quote("Bring: a ball", "pool.md", ""), Quote("a float", "pool.md", ""))
    lines = [
        "The question rests on a false assumption: “It is free.”",
        "According to fees.md: “It costs 5.”",
        "According to pool.md: “Bring: a ball” “a float”",
    ]
    false = Assumption("It is free.", "false", evidence=(against,), basis="evidence")
    breakdown = Breakdown("What may I bring?", (false,), "\n".join(lines), cited=(against, *items))
    assumed, source, answered = answer.answer_html(breakdown).split("<dt>")[1:]
    assert "It is free." in assumed
    assert (source.startswith("The source says"), "It costs 5." in source) == (True, True)
    assert (answered.startswith("Answer"), "Bring: a ball<br>a float" in answered) == (True, True)
    assert "According to" not in source + answered


def test_a_row_does_not_open_while_a_redraw_could_close_it():
    assumptions = (Assumption("Cows purr."),)
    assert "<details" not in cards.breakdown_html(Breakdown("Why?", assumptions, checked=1))
    assert "<details" in cards.breakdown_html(Breakdown("Why?", assumptions, stage="done"))


@pytest.mark.parametrize(
    ("question", "parts", "expected"),
    [
        ("Why is it €59.99, then?", ["59"], ["€59.99"]),
        ("Why is it €59.99, then?", ["59", "99"], ["€59.99"]),
        ("Is my 25% off a two-day pass?", ["25", "da"], ["25%", "two-day"]),
        ("Why is it free,or 1,200.", ["free", "200"], ["free", "1,200"]),
        ("为什么猫会飞", ["飞"], ["飞"]),
    ],
)
def test_a_mark_cuts_no_word_or_number(question, parts, expected):
    spans = tuple((question.index(part), question.index(part) + len(part)) for part in parts)
    html = cards.question_html(Breakdown(question, (Assumption("So.", "false", spans=spans),)))
    assert re.findall(r"<mark[^>]*>(.*?)</mark>", html) == expected
    assert re.sub(r"<[^>]*>", "", html) == question
