import pytest

from itiviz.assumptions.deciding import decision, verdicts


@pytest.fixture
def judged(states, scripted, monkeypatch):
    """By the fitted decision."""
    monkeypatch.setattr(verdicts, "decide", decision.decide)

    def judged(text, stances, cosine=0.8, relevance=5):
        scripted.relevance = relevance
        return states("How come cows purr?", text, stances, cosine)[-1].assumptions[0]

    return judged


@pytest.mark.parametrize(
    ("stance", "verdict"),
    [((0.99, 0.002), "true"), ((0.001, 0.99), "false"), ((0.001, 0.001), "unverified")],
)
def test_a_clear_reading_of_close_evidence_decides(stance, verdict, judged):
    assert judged("Cows moo.", {"Cows moo.": stance}).verdict == verdict


def test_a_contradiction_by_text_about_something_else_condemns_nothing(judged):
    found = judged("Ships float.", {"Ships float.": (0.001, 0.9)}, cosine=0.25, relevance=-8)
    assert (found.verdict, found.basis) == ("unverified", "evidence")
