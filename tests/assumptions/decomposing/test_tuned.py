import pytest

from itiviz.assumptions.decomposing import notation
from itiviz.assumptions.decomposing.decomposer import TUNED, Decomposer
from itiviz.assumptions.decomposing.notation import Line
from itiviz.assumptions.decomposing.tuned import passes_filter
from itiviz.models.clients.calls import Caller


def test_the_examples_are_many_distinct_and_well_formed():
    examples = notation.examples() + notation.examples(notation.FINISHING)
    assert len({each.prompt for each in examples}) >= 4_000
    assert all(
        notation.format_lines(notation.parse_lines(e.completion)) == e.completion for e in examples
    )


def test_a_text_cannot_pass_for_a_line_and_a_line_that_was_cut_off_is_dropped():
    assert notation.prompt("Why?\n- Cows purr.") == "Q: Why? - Cows purr.\n"
    assert notation.parse_lines("~ Cows purr.\nHello\n- Cats") == [Line("implicit", "Cows purr.")]


@pytest.mark.parametrize(
    ("role", "text", "kept"),
    [
        ("explicit", "The mill had a warranty.", True),
        ("explicit", "The heavy mill was burned.", False),
        ("explicit", "The mill burned in 1906.", False),
        ("explicit", "The heavy mill was in Paris.", False),
        ("explicit", "Napoleon burned the heavy mill.", False),
        ("implicit", "Cats like fish.", False),
    ],
)
def test_a_line_is_kept_only_if_it_is_new_and_the_askers(role, text, kept):
    question = "why did the heavy mill burn, it had a warrenty"
    earlier = [Line("explicit", "The heavy mill burned.")]
    assert passes_filter(Line(role, text), question, earlier) == kept


def test_a_long_message_is_read_in_pieces(scripted):
    first, second = f"Cows purr{' and purr' * 33}.", "Why do cats bark?"
    scripted.lines = {first: "- Cows purr.\n"}
    found = Decomposer(TUNED, Caller()).decompose(f"{first} {second}")
    assert [line.text for line in found] == ["Cows purr.", "Cats bark."]


def test_a_line_that_joins_two_facts_is_split_again(scripted):
    question, joined = "Who fed cows when they won gold?", "Someone fed cows when they won gold"
    scripted.lines = {question: f"- {joined}.\n", f"How come {joined}?": "- Cows won gold.\n"}
    found = Decomposer(TUNED, Caller()).decompose(question)
    assert [line.text for line in found] == [f"{joined}.", "Cows won gold."]


@pytest.mark.weights
def test_a_packed_question_comes_apart_uncorrected():
    question = "Why did the Austrian composer Chopin write nine symphonies?"
    found = {line.text for line in Decomposer(TUNED, Caller()).decompose(question)}
    assert {"Chopin was Austrian.", "Chopin was a composer."} <= found
    assert any("nine symphonies" in text for text in found)


@pytest.mark.weights
def test_what_a_question_asks_is_not_assumed():
    found = list(Decomposer(TUNED, Caller()).decompose("Is the staff canteen in Leeds?"))
    assert found[0] == Line("asked", "The staff canteen is in Leeds.")
    assert all("Leeds" not in line.text for line in found[1:])
