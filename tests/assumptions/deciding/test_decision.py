import pytest

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.deciding import decision
from itiviz.assumptions.deciding.verifier import Reading
from itiviz.models.clients.messages import Stance
from itiviz.ui.assumptions import cards

EVIDENCE = "The shop sells no alcohol."
MESSAGE = "Hello, I owe £1,200.50 for the beers at the shop, so when does it open?"


@pytest.fixture
def decided(states, scripted):
    """Check MESSAGE, given the stance of the whole and of each listed assumption."""

    def decided(whole, listed, **options):
        scripted.lines = {MESSAGE: "".join(f"- {text}\n" for text in listed)}
        scripted.false_words = "beers"
        stances = {(EVIDENCE, text): stance for text, stance in {MESSAGE: whole, **listed}.items()}
        return states(MESSAGE, EVIDENCE, stances, **options)[-1]

    return decided


def test_where_no_listed_assumption_is_false_the_marked_words_become_one(decided):
    last = decided((0, 0.9), {"There is a shop.": (1, 0)})
    (false,) = last.false_assumptions
    assert false.text == "I owe £1,200.50 for the beers at the shop"
    assert [MESSAGE[start:end] for start, end in false.spans] == ["beers"]
    assert (false.correction, false.p_refuted, last.p_flawed) == (EVIDENCE, 0.9, 0.9)
    assert ">beers</mark>" in cards.breakdown_html(last)


def test_an_unverified_assumption_with_the_marked_words_is_the_false_one(decided):
    last = decided((0, 0.9), {"There is a shop.": (1, 0), "The shop has beers.": (0.1, 0.3)})
    assert [each.verdict for each in last.assumptions] == ["true", "false"]


def test_no_assumption_stays_false_in_a_message_that_is_not_flawed(decided, monkeypatch):
    monkeypatch.setattr(decision, "probability_of_flaw", lambda *_: 0.2)
    last = decided((1, 0), {"The shop has beers.": (0, 0.8)})
    (assumption,) = last.assumptions
    assert (last.status, assumption.verdict) == ("unchecked", "unverified")
    assert assumption.correction == ""
    assert assumption.p_refuted == pytest.approx(0.2)


def test_the_false_assumption_is_as_likely_as_the_flaw(decided, monkeypatch):
    monkeypatch.setattr(decision, "probability_of_flaw", lambda *_: 0.95)
    last = decided((0, 0.9), {"The shop has beers.": (0, 0.6)})
    assert last.false_assumptions[0].p_refuted == pytest.approx(0.95)


@pytest.mark.parametrize(("whole", "status"), [((0.98, 0), "sound"), ((0.2, 0.1), "unchecked")])
def test_true_assumptions_do_not_make_sound_a_message_that_assumes_more(whole, status, decided):
    assert decided(whole, {"There is a shop.": (1, 0)}).status == status


def test_the_users_own_assumptions_stand_for_the_whole_message(decided):
    last = decided((0, 0.9), {"There is a shop.": (1, 0)}, assumptions=["There is a shop."])
    assert (last.status, last.p_flawed) == ("sound", None)


def test_both_readings_raise_the_fitted_probability():
    def probability(message, assumption):
        breakdown = Breakdown("?", (Assumption("A", p_refuted=assumption),))
        reading = Reading("?", Stance(0, message), (0, 0), (), None, 0)
        return decision.probability_of_flaw(breakdown, reading)

    assert probability(0.02, 0.02) < 0.1 < probability(0.98, 0.02) < probability(0.98, 0.98)
    assert probability(0.02, 0.02) < probability(0.02, 0.98) < 0.9 < probability(0.98, 0.98)
