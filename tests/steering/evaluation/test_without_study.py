"""A steering file is evaluated, swept and exported as its study's steering is."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pytest

import itiviz
from itiviz import Grid, ItivizError, Protocol
from itiviz.steering.evaluation import controls, seen_questions, single, sweeps
from itiviz.steering.learning import shipped
from itiviz.steering.measures.questions import split_questions
from itiviz.steering.results.saved import saved_results


@pytest.fixture
def steering(tiny_study):
    return itiviz.steer(tiny_study, alpha=2, heads=3)


@pytest.fixture
def path(steering, tmp_path):
    return itiviz.save_steering(steering, tmp_path / "steering.safetensors")


@pytest.fixture
def file(path):
    return itiviz.load_steering(path)


@pytest.fixture
def protocol(contrast_csv):
    """On the data of the study, so that its training questions have to be left out."""
    return Protocol(on=str(contrast_csv), control=False)


def test_a_file_gives_the_figures_of_its_steering_on_unseen_questions(steering, file, protocol):
    of_file = itiviz.evaluate(file, protocol)
    assert (of_file.study, saved_results(steering.study)) == ("", [])

    of_study = itiviz.evaluate(steering, protocol)
    for key in ("settings", "n", "kl", "baseline", "steered", "change", "questions", "warnings"):
        assert of_file[key] == of_study[key]
    assert of_file["steered"] != of_file["baseline"]
    held_out = {question.text for question in split_questions(steering.study, "test")}
    assert {row["question"] for row in of_file["questions"]} < held_out


def test_a_result_warns_if_the_training_questions_are_unknown(steering, file, protocol):
    itiviz.remove_study(steering.study.id)
    result = itiviz.evaluate(file, protocol)
    assert result["n"] == 32
    assert "fitted on sums.csv" in result["warnings"][-1]
    assert "fitted on sums.csv" in itiviz.sweep(file, Grid(alphas=[1]), protocol).reading


def test_the_questions_that_the_built_in_offsets_saw_are_known_without_their_study(tiny_folder):
    seen = seen_questions.seen_by_file(shipped.shipped())
    study = itiviz.build(tiny_folder, shipped.LEARNED_ON.data)
    rows = compress(study.dataset.rows, study.split.seen)
    assert seen == {row.question.casefold() for row in rows}


@pytest.mark.parametrize("selection", ["heads", "points"])
def test_the_control_moves_the_same_coordinates_at_equal_kl(
    selection, tiny_study, protocol, tmp_path, monkeypatch
):
    steering = itiviz.steer(tiny_study, alpha=-2, heads=3, selection=selection)
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "a.safetensors"))
    shifts, on_test = [], controls.on_test

    def recording(setup, steerings, name, **options):
        if name.startswith("Random"):
            shifts.append(steerings[0].shift())
        return on_test(setup, steerings, name, **options)

    monkeypatch.setattr(controls, "on_test", recording)
    result = itiviz.evaluate(file, replace(protocol, control=True))
    assert len({shift.tobytes() for shift in shifts}) == 5
    assert all(np.array_equal(shift != 0, file.shift() != 0) for shift in shifts)
    kl = result.control.kl
    assert (kl.min, kl.max) == pytest.approx((result.kl, result.kl), rel=0.05)


def test_a_sweep_over_alpha_has_the_cells_and_the_pick_of_the_study(steering, file, protocol):
    alphas = Grid(alphas=[-2, 2])
    expected = itiviz.find_best(steering.study, replace(alphas, ks=[3]), protocol, max_kl=50)
    for source in (file, steering):
        assert itiviz.sweep(source, alphas, protocol)["parts"] == expected["parts"]
        best = itiviz.find_best(source, alphas, protocol, max_kl=50)
        assert (best["grid"], best["picks"]) == (expected["grid"], expected["picks"])
        assert best["evaluation"]["steered"] == expected["evaluation"]["steered"]


def test_picked_heads_are_swept_in_each_fold(tiny_study):
    picked = itiviz.steer(tiny_study, alpha=1, heads=["L0H1", "L1H2"])
    sweep = itiviz.sweep(picked, Grid(alphas=[1, 2]), Protocol(folds=True))
    assert [[cell.k for cell in part.cells] for part in sweep.parts] == [[2, 2], [2, 2]]


def test_measurements_are_cached(file, protocol, no_models):
    first = itiviz.sweep(file, protocol=protocol)
    no_models()
    assert itiviz.sweep(file, protocol=protocol)["parts"] == first["parts"]


def test_a_result_is_remembered_only_for_the_same_request(file, protocol):
    grid = Grid(alphas=[-2, 2])
    result = itiviz.evaluate(file, protocol)
    assert single.known_evaluation(file, protocol) == result
    assert single.known_evaluation(file.at(1), protocol) is None
    assert single.known_evaluation(file.top(2), protocol) is None
    assert single.known_evaluation(file, replace(protocol, primer=True)) is None
    sweep = itiviz.sweep(file, grid, protocol)
    assert sweeps.remembered_sweep(file.at(1), grid, protocol) == sweep
    assert sweeps.remembered_sweep(file, Grid(alphas=[2]), protocol) is None


def test_what_needs_a_study_is_refused(file, protocol):
    with pytest.raises(ItivizError, match="no questions of its own"):
        itiviz.evaluate(file)
    with pytest.raises(ItivizError, match="Folds fit the steering again"):
        itiviz.sweep(file, protocol=Protocol(folds=True))
    with pytest.raises(ItivizError, match="has no study"):
        itiviz.compare(file, "directions", protocol)
    with pytest.raises(ItivizError, match="Only α"):
        itiviz.find_best(file, Grid(ks=[1, 2]), protocol)


def test_a_file_is_saved_again_and_baked_after_its_study_is_gone(steering, file, tmp_path):
    few = Protocol(on="starter", questions=4)
    expected = itiviz.bake(steering, tmp_path / "of-study", few)
    itiviz.remove_study(steering.study.id)
    assert (
        itiviz.bake(file, tmp_path / "of-file", Protocol(questions=4)).steered == expected.steered
    )

    copy = itiviz.load_steering(itiviz.save_steering(file.at(-1), tmp_path / "copy.safetensors"))
    assert copy == file.at(-1)
    assert (copy.origin.study_id, copy.origin.data) == (steering.study.id, "sums.csv")


def test_the_commands_take_a_file(record, path, file, protocol, tmp_path):
    given = "--steering", path, "--on", protocol.on
    evaluation = record("evaluate", *given, "--alpha", "1", "--no-control")
    assert evaluation["steered"] == itiviz.evaluate(file.at(1), protocol)["steered"]
    best = record("sweep", *given, "--alphas", "-2,2", "--max-kl", "50", "--no-control")
    assert (best["kind"], best["grid"]["ks"]) == ("best", [3])
    assert record("export", tmp_path / "model", "--format", "baked", *given)["error"] < 0.01


def test_the_built_in_offsets_have_a_name(record, path, monkeypatch, tmp_path):
    monkeypatch.setattr(shipped, "PATH", path)
    shipped.shipped.cache_clear()
    try:
        exported = record("export", tmp_path / "copy.safetensors", "--steering", "built-in")
    finally:
        shipped.shipped.cache_clear()
    assert itiviz.load_steering(exported["path"]) == itiviz.load_steering(path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["evaluate"], "Give --on starter"),
        (["sweep", "--best"], "Give --on starter"),
        (["evaluate", "--folds"], "needs its study"),
        (["evaluate", "--on", "starter", "--compare", "data"], "has no study"),
        (["evaluate", "--on", "starter", "--direction", "probe"], "Only α"),
        (["sweep", "--on", "starter", "--heads", "2"], "Only α"),
        (["evaluate", "--data", "starter"], "leave out --data"),
        (["export", "report.html"], "describes a study"),
    ],
)
def test_a_mistake_is_named_before_the_model_loads(arguments, words, run, no_models):
    no_models()
    status, _, error = run(*arguments, "--steering", "built-in")
    assert status == 1
    assert words in error
