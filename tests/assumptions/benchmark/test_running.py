import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import itiviz
from itiviz import ItivizError, Method
from itiviz.assumptions.benchmark import runs
from itiviz.assumptions.benchmark.scores import macro_f1
from tests.chat import refusal

ASKING = Method("question", model="server:m")
# Label, and what the server says: three hits, a miss, two false alarms and four sound passes.
CASES = [(1, "Yes")] * 3 + [(1, "No")] + [(0, "Yes")] * 2 + [(0, "No")] * 4


@pytest.fixture
def write(tmp_path):
    def write(records):
        (path := tmp_path / "set.json").write_text(json.dumps(records))
        return path

    return write


@pytest.fixture
def ten(write, server):
    server.reply = lambda request: CASES[int(request["last"].split("#")[1])][1]
    return write(
        [{"question": f"Why #{i}#?", "label": label} for i, (label, _) in enumerate(CASES)]
    )


def test_scores_of_a_known_confusion(ten):
    result = itiviz.benchmark(ten, ASKING, "none")
    scores = result.scores()
    assert (result.n, result.accuracy, result.false_alarm_rate) == (10, 0.7, pytest.approx(1 / 3))
    assert result.macro_f1 == pytest.approx((2 / 3 + 8 / 11) / 2)
    assert scores["classes"]["flawed"] == pytest.approx(
        {"n": 4, "precision": 0.6, "recall": 0.75, "f1": 2 / 3}
    )
    assert scores["intervals"]["accuracy"] == pytest.approx((0.397, 0.892), abs=1e-3)
    assert scores["mcnemar"] == {"baseline": "majority", "wins": 3, "losses": 2, "p": 1}
    assert (scores["floors"]["majority"], scores["calls"], scores["tokens"]) == (0.6, 1, 10)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_macro_f1_is_scikit_learns(pairs):
    labels, flagged = np.array(pairs).T
    assert macro_f1(labels, flagged) == pytest.approx(f1_score(labels, flagged, average="macro"))


def test_a_stopped_run_resumes_and_a_larger_sample_reuses_its_calls(ten, server, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CONCURRENCY", "1")
    starts = []

    def stop(stage, done, total):
        starts.append(done)
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        itiviz.benchmark(ten, ASKING, "none", limit=8, progress=stop)
    assert len(runs.saved_runs()[0].outcomes) >= 3
    assert itiviz.benchmark(ten, ASKING, "none", limit=8).n == 8
    assert itiviz.benchmark(ten, ASKING, "none").accuracy == 0.7
    assert len(server.requests) <= 11  # One may have been under way at the stop.


def test_a_failed_question_is_recorded_and_tried_again(ten, server):
    working = server.reply
    server.reply = lambda r: refusal(400, "Filtered.") if "#0#" in r["last"] else working(r)
    scores = itiviz.benchmark(ten, ASKING, "none").scores()
    assert (scores["failed"], scores["accuracy"]) == (1, 0.6)
    assert scores["notices"][0].startswith("1 of 10 questions")
    server.reply = working
    assert (itiviz.benchmark(ten, ASKING, "none").accuracy, len(server.requests)) == (0.7, 11)


def test_a_failed_interpretation_keeps_its_verdict(ten, server):
    working = server.reply
    server.reply = lambda r: refusal(400) if "What is wrong" in r["last"] else working(r)
    assert itiviz.benchmark(ten, Method("interpret", model="server:m"), "none").accuracy == 0.7


def test_a_run_in_which_nothing_worked_has_no_score(ten, server):
    server.reply = lambda _: refusal(400, "Too long.")
    with pytest.raises(ItivizError, match=r"Every question failed.*Too long"):
        itiviz.benchmark(ten, ASKING, "none")


def test_a_source_that_failed_is_named_beside_the_score(ten, scripted):
    notices = itiviz.benchmark(ten, ASKING).scores()["notices"]
    assert notices[0].startswith("10 of 10 questions: Wikipedia was not searched")


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [("library", "no benchmark may"), ("gold", "no gold"), (["wikipedia", "nowhere"], "No file")],
)
def test_evidence_that_would_mislead_is_refused(evidence, cause, ten):
    with pytest.raises(ItivizError, match=cause):
        itiviz.benchmark(ten, ASKING, evidence)


ANNOTATED = [
    {
        "question": "How come cows purr?",
        "label": 1,
        "evidence": "Cows do not hum at any time of day.",
        "false_assumptions": ["Cows purr."],
        "true_assumptions": "Cows exist. || Cows graze.",
    },
    {"question": "How come owls hunt?", "label": 0, "evidence": "Owls wake up after the sun sets."},
]


def test_gold_evidence_the_two_verdict_rule_and_labelled_assumptions(write, scripted):
    scripted.stances, scripted.cosine = {ANNOTATED[0]["evidence"]: (0, 0.8)}, 0
    scores = itiviz.benchmark(write(ANNOTATED), evidence="gold").scores()
    atomic = scores["atomic"]
    assert (scores["accuracy"], scores["floors"]["negation"], scores["gold_retrieved"]) == (
        1,
        1,
        None,
    )
    assert (atomic["two_verdicts"]["false_alarm_rate"], atomic["assumptions"]) == (1, 1)
    false = atomic["labelled"]["false"]
    assert (atomic["labelled"]["n"], false["recall"], false["precision"]) == (3, 1, 1 / 3)


def test_retrieval_is_scored_against_gold_which_it_never_sees(write, scripted, tmp_path):
    (pool := tmp_path / "pool.txt").write_text(
        f"{ANNOTATED[0]['evidence']} Owls are birds of prey, mostly."
    )
    scores = itiviz.benchmark(write(ANNOTATED), evidence=pool).scores()
    assert scores["gold_retrieved"]["share"] == 0.5
    assert not any("sun sets" in premise for premise in scripted.read)
    pool.write_text("Cows and owls differ.")
    assert (
        itiviz.benchmark(write(ANNOTATED), evidence=pool).scores()["gold_retrieved"]["share"] == 0
    )


def test_crepes_own_passages_stand_in_for_wikipedia(write, scripted):
    scripted.stances = {"Cows moo.": (0, 0.9)}
    records = [
        {
            "question": "How come cows purr?",
            "labels": ["false_presupposition"],
            "passages": ["Cows moo."],
        },
        {"question": "How come cows graze?", "labels": ["normal"], "passages": ["Cows eat."]},
    ]
    scores = itiviz.benchmark(write(records)).scores()
    assert (scores["accuracy"], scores["evidence"], scores["notices"]) == (1, ["passages"], [])


def test_a_saved_run_reopens_whole_with_its_tags(write, scripted):
    result = itiviz.benchmark(write(ANNOTATED), evidence="gold")
    result.run.tag(1, "Ambiguous")
    itiviz.benchmark(write(ANNOTATED), evidence="gold")
    (run,) = runs.saved_runs()
    assert (run.outcomes, run.tags()) == (result.run.outcomes, {1: "Ambiguous"})
    assert run.outcomes[0].breakdown.assumptions[0].spans == ((9, 18),)
