import pytest

from itiviz.models.clients.messages import Reply

EVIDENCE = "The shop sells no alcohol."


@pytest.mark.parametrize(
    ("written", "set_aside"),
    [
        ("- The shop opens at 9.\n", ("The shop opens at 9.",)),
        ("- There is not a shop.\n", ("There is not a shop.",)),
        ("? The shop opens.\n? The shop opens at 7.\n", ("The shop opens at 7.",)),
        ("- A shop exists.\n", ()),
    ],
)
def test_a_line_that_is_dropped_is_set_aside_unless_it_is_a_repeat(
    written, set_aside, states, scripted
):
    question = "Why does the shop open at 7?"
    scripted.lines = {question: f"- There is a shop.\n{written}"}
    *_, last = states(question, EVIDENCE, {EVIDENCE: (1, 0)})
    assert (last.set_aside, last.status) == (set_aside, "unchecked" if set_aside else "sound")


@pytest.mark.parametrize("method", ["atomic", "verify"])
def test_a_list_that_was_cut_off_is_not_sound(method, states, monkeypatch):
    cut = Reply("- There is a shop.\n- The shop se", 7, cut=True)
    monkeypatch.setattr(
        "itiviz.models.clients.writers.CausalWriter.write_with_adapter", lambda *_: [cut]
    )
    *_, last = states("Why does the shop sell gin?", EVIDENCE, {EVIDENCE: (1, 0)}, name=method)
    assert (last.assumptions[0].verdict, last.status) == ("true", "unchecked")


def test_a_statement_has_every_fact_of_its_question(states, scripted):
    question = "Why does the shop sell gin?"
    scripted.lines = {question: "- There is a shop.\n- Gin is sold.\n"}
    *_, last = states(question, EVIDENCE, name="verify")
    assert last.assumptions[0].text == "There is a shop. Gin is sold."


def test_the_end_of_a_long_assumption_is_read(states):
    start, end = f"The shop is {'very ' * 158}old.", "The shop sells alcohol."
    stances = {EVIDENCE: (1, 0), (EVIDENCE, end): (0, 1)}
    *_, last = states("Why?", EVIDENCE, stances, assumptions=[f"{start} {end}"])
    assert last.status == "false_assumption"


@pytest.mark.parametrize("heading", ["Greek myths", "Common myths"])
def test_a_list_of_myths_gives_no_verdict_and_a_notice_says_why(heading, states, scripted):
    *_, last = states("Why do owls talk?", f"## {heading}\n- Owls talk.")
    (assumption,) = last.assumptions
    assert assumption.verdict == "unverified"
    assert assumption.evidence[0].text == f"{heading}: Owls talk."
    assert not any("Owls talk" in premise for premise in scripted.read)
    assert "listed as myths" in last.notices[0]
