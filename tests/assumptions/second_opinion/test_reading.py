from dataclasses import asdict

import msgspec
import numpy as np
import pytest

import itiviz
from itiviz import ItivizError, Method
from itiviz.assumptions import explanations
from itiviz.assumptions.breakdown import Assumption, Breakdown, PremiseScore
from itiviz.assumptions.methods.combined import ruling
from itiviz.assumptions.second_opinion import fitting
from itiviz.backend import checking
from itiviz.core.progress import silent
from itiviz.probing.probes.joint import joint_probe
from tests import tiny

FLAWED, SOUND = "Why is cat 77 so zzzz?", "Why is cat 77 so warm?"


@pytest.fixture
def method(scripted, premise_csv):
    return lambda name, **options: Method(name, train=premise_csv, **options)


def test_the_heads_tell_an_unseen_pair_apart_and_read_no_evidence(method, scripted):
    flawed, sound = (itiviz.check(q, "library", method=method("heads")) for q in (FLAWED, SOUND))
    assert (flawed.has_false_assumption, sound.has_false_assumption) == (True, False)
    assert flawed.decided_by == sound.decided_by == "heads"
    assert scripted.read == []
    assert flawed.reading.source == "tiny-llama on cats.csv"
    assert "do not say what" in flawed.answer


def test_a_live_reading_equals_that_of_the_studys_own_row(premise_study):
    probe = joint_probe([premise_study], silent)
    x = np.stack([premise_study.activations.read(*head)[0] for head in probe.kernel.heads], axis=1)
    question = premise_study.dataset.rows[5].question
    found = itiviz.check(
        question,
        "none",
        method=Method("heads", study=premise_study, model=premise_study.model.name),
    )
    assert found.reading.p_false == pytest.approx(1 - probe.p_true(x)[5], abs=1e-3)


def test_caution_moves_the_verdict_and_not_the_probability(premise_study, scripted):
    def check(caution):
        return itiviz.check(
            FLAWED, "none", method=Method("heads", study=premise_study.id, caution=caution)
        )

    bold, wary = check(0.5), check(0.99)
    assert 0.5 < bold.reading.p_false == wary.reading.p_false < 0.99
    assert (bold.has_false_assumption, wary.has_false_assumption) == (True, False)


@pytest.mark.parametrize("caution", [0, 1, float("nan")])
def test_an_impossible_caution_is_refused(caution):
    with pytest.raises(ItivizError, match="caution must be between"):
        Method("heads", caution=caution)


@pytest.mark.parametrize(
    ("verdict", "relevance", "p", "flags", "witness"),
    [
        ("false", 0.5, 0.01, True, "evidence"),
        ("true", 0.7, 0.99, False, "evidence"),
        ("true", 0.5, 0.6, False, "evidence"),
        ("true", 0.5, 0.95, True, "heads"),
        ("unverified", 0.9, 0.6, True, "heads"),
        ("unverified", 0.0, 0.4, False, "heads"),
    ],
)
def test_evidence_rules_where_it_settles_and_heads_elsewhere(verdict, relevance, p, flags, witness):
    state = Breakdown("Why?", (Assumption("A.", verdict, basis="evidence"),), relevance=relevance)
    found = ruling(state, PremiseScore(p, 0.5, ""))
    assert (found.flags, found.witness) == (flags, witness)


def test_caution_holds_back_the_heads_but_not_a_contradiction():
    for verdict in ("unverified", "false"):
        state = Breakdown("Why?", (Assumption("A.", verdict),))
        assert ruling(state, PremiseScore(0.8, 0.9, "")).flags == (verdict == "false")


def test_combined_without_evidence_asks_the_heads_and_not_the_writer(method):
    found = itiviz.check(FLAWED, "none", method=method("combined"))
    assert found.has_false_assumption
    assert not found.any_false
    assert {each.basis for each in found.assumptions} == {"none"}
    assert explanations.describe_decision(found).startswith(
        "Decided by the heads. No close evidence"
    )
    assert msgspec.convert(asdict(found), Breakdown) == found


def test_witnesses_speak_last_and_change_no_verdict(method, scripted, tiny_study):
    scripted.stances = {"Cats are cold.": (0, 0.9)}
    checker = checking.checker(
        method("atomic", witnesses=True, study=tiny_study), [], "Cats are cold."
    )
    states = list(checking.stream_check(SOUND, checker, ["Cats are warm."]))
    first, last = next(state for state in states if state.reading), states[-1]
    assert (first.checked, first.reading.flags) == (1, False)
    assert last.has_false_assumption
    assert 0 < last.assumptions[0].heads_p_false < 1
    assert checker.probes.truth.title == tiny_study.title
    assert explanations.describe_decision(last).startswith("Decided by the evidence.")


@pytest.mark.parametrize(
    ("verdict", "leaning", "disputed"),
    [
        ("true", "false", True),
        ("false", "true", True),
        ("true", "unverified", False),
        ("unverified", "false", False),
        ("false", None, False),
    ],
)
def test_only_opposite_leanings_are_a_dispute(verdict, leaning, disputed):
    assert Assumption("A.", verdict, heads_verdict=leaning).is_disputed == disputed


def test_the_default_method_builds_nothing(scripted):
    assert itiviz.check(SOUND, "none").reading is None
    assert itiviz.studies() == []


def test_a_served_writer_leaves_the_heads_to_the_default_model(method, server):
    checker = checking.checker(method("heads", model="server:m"), "none")
    assert checker.probes.premise.title == "tiny-llama on cats.csv"


def test_what_is_left_to_do_is_known_without_doing_it(method, tiny_folder, premise_csv):
    assert fitting.rows_left_to_read(method("heads")) == 120
    itiviz.build(tiny_folder, premise_csv)
    assert fitting.rows_left_to_read(method("heads")) == 0
    checking.checker(method("heads"), "none")
    assert fitting.rows_left_to_read(method("heads")) is None


def test_the_benchmark_scores_each_witness_and_keeps_cautions_apart(method, tmp_path):
    unseen = tiny.write_premises(tmp_path / "new.csv", range(70, 80))
    bold, wary = (itiviz.benchmark(unseen, method("heads", caution=c)) for c in (0.5, 0.99))
    assert (bold.accuracy, bold.scores()["calibration"]["auroc"]["mean"]) == (1, 1)
    assert wary.accuracy < 1
    assert "caution 0.99" in wary.run.title
    assert bold.run.evidence == []
    alone = itiviz.benchmark(unseen, method("combined"), "none").scores()["witnesses"]
    assert (alone["heads"]["decided"], alone["heads"]["lead"]["mean"]) == (1, 0)
    assert (alone["evidence"]["accuracy"], alone["evidence"]["lead"]["mean"]) == (0.5, 0.5)


@pytest.mark.parametrize("name", ["heads", "combined"])
def test_heads_are_not_scored_on_their_training_data(name, method, premise_csv):
    with pytest.raises(ItivizError, match="in the training data"):
        itiviz.benchmark(premise_csv, method(name), "none")
    assert itiviz.studies() == []


def test_close_evidence_that_answers_a_yes_no_question_is_not_overruled(method, scripted):
    scripted.stances = {"Cat 77 is so zzzz.": (0.9, 0)}
    scripted.lines = {"Is cat 77 so zzzz?": "? Cat 77 is so zzzz.\n"}
    found = itiviz.check(
        "Is cat 77 so zzzz?", [], text="Cat 77 is so zzzz.", method=method("combined")
    )
    assert (found.reading.flags, found.has_false_assumption) == (True, False)
    assert found.answer.startswith("Yes. According to")


def test_with_nothing_to_weigh_the_ruling_is_the_reading():
    found = ruling(Breakdown("Why?", (Assumption("A."),)), PremiseScore(0.82, 0.8, ""))
    assert (found.flags, found.p_false) == (True, 0.82)


def test_a_flag_for_want_of_support_is_put_down_to_that():
    state = Breakdown("Why?", (Assumption("Why?", "false"),), atomic=False)
    assert explanations.describe_decision(state) == "Decided by the lack of evidence."


def test_heads_that_only_watch_cannot_fail_a_check(method, server, tiny_study):
    question, options = f"Why is {'7' * 600} odd?", {"model": "server:m", "study": tiny_study}
    found = itiviz.check(question, "none", method=method("atomic", witnesses=True, **options))
    assert any("heads could not read" in notice for notice in found.notices)
    with pytest.raises(ItivizError, match="limit is 512"):
        itiviz.check(question, "none", method=method("combined", **options))


def test_heads_fitted_on_statements_read_one_bare(method, tiny_folder, tmp_path):
    rows = "".join(f"Cat {n} is warm,1\nCat {n} is zzzz,0\n" for n in range(40))
    (path := tmp_path / "facts.csv").write_text(f"statement,label\n{rows}")
    chosen = method("atomic", witnesses=True, study=itiviz.build(tiny_folder, path))
    found = itiviz.check(
        SOUND, "none", method=chosen, assumptions=["Cat 77 is warm", "Cat 77 is zzzz"]
    )
    assert [each.heads_verdict for each in found.assumptions] == ["true", "false"]


def test_heads_that_learnt_nothing_say_so(scripted, tmp_path, premise_csv):
    numbers = np.random.default_rng(0).integers(10**5, 10**6, (60, 2))
    rows = "".join(f"Why {a}?,Why {b}?\n" for a, b in numbers)
    (path := tmp_path / "noise.csv").write_text(f"flawed,sound\n{rows}")
    for data, useless in ((path, True), (premise_csv, False)):
        witnesses = checking.checker(Method("heads", train=data), "none").probes
        assert (
            "not shown to be of any use" in explanations.describe_probe_accuracy(witnesses, 0.5)
        ) == useless
