import pytest

EVIDENCE = "The shop sells no alcohol."


@pytest.mark.parametrize(("against", "status"), [(0.95, "false_assumption"), (0.8, "sound")])
def test_a_clause_that_lost_words_is_false_only_if_plainly_ruled_out(
    against, status, states, scripted
):
    clause = "which beers does the shop stock?"
    scripted.lines = {f"Hello, {clause}": "- There is a shop.\n"}
    stances = {(EVIDENCE, "There is a shop."): (1, 0), (EVIDENCE, clause): (0, against)}
    *_, last = states(f"Hello, {clause}", EVIDENCE, stances)
    assert (last.status, clause in last.answer) == (status, status != "sound")


@pytest.mark.parametrize(("meant", "status"), [(0, "unchecked"), (0.5, "false_assumption")])
def test_a_false_rule_that_the_askers_story_does_not_hold_is_dropped(
    meant, status, states, scripted
):
    question, rule = "I sell alcohol. Can my shop help?", "The shop sells alcohol."
    scripted.lines = {question: f"- {rule}\n"}
    *_, last = states(question, EVIDENCE, {(EVIDENCE, rule): (0, 1), (question, rule): (meant, 0)})
    assert (last.status, len(last.assumed)) == (status, meant > 0)
