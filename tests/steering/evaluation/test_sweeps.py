import shutil

import numpy as np
import pytest

import itiviz
from itiviz import Grid, Protocol
from itiviz.core.stats import Estimate
from itiviz.steering.evaluation import outcomes, sweeps
from itiviz.steering.evaluation.best import best_cell
from itiviz.steering.measures.questions import split_questions
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Cell
from itiviz.steering.results.saved import saved_results

GRID = Grid(alphas=[-3, -1, 1, 3], ks=[2, 8])
QUICK = Protocol(control=False)


@pytest.fixture
def scored(monkeypatch):
    """(α, K, questions) of everything scored."""
    seen, real = [], outcomes.choice_metrics

    def record(steering, questions, *rest):
        seen.append((steering.alpha, steering.k, questions))
        return real(steering, questions, *rest)

    monkeypatch.setattr(outcomes, "choice_metrics", record)
    return seen


def test_a_sweep_scores_every_cell_on_validation_questions_only(tiny_study, scored):
    (part,) = itiviz.sweep(tiny_study, GRID)["parts"]
    assert len({cell["steered"]["mc2"] for cell in part["cells"]}) == 8
    assert all(questions == split_questions(tiny_study, "validation") for *_, questions in scored)
    cell = next(cell for cell in part["cells"] if (cell["alpha"], cell["k"]) == (3, 2))
    assert cell["kl"] == itiviz.evaluate(itiviz.steer(tiny_study, alpha=3, heads=2), QUICK)["kl"]


def test_a_stopped_sweep_shows_its_cells_and_resumes_to_the_same_result(tiny_study, passes):
    def stop(stage, done, total):
        if (stage, done) == ("Sweeping cells", 3):
            raise KeyboardInterrupt

    whole, cost = itiviz.sweep(tiny_study, GRID), len(passes)
    for name in ("measurements", "results"):
        shutil.rmtree(tiny_study.home / name)
    with pytest.raises(KeyboardInterrupt):
        itiviz.sweep(tiny_study, GRID, progress=stop)
    partial = sweeps.known_sweep(tiny_study, GRID, Protocol())
    assert partial["reading"].startswith("3 of 8 cells")
    (listed,) = saved_results(tiny_study)
    assert display.title(listed) == "Sweep of a 4 × 2 grid, mass-mean"
    assert display.cells_measured(listed) == "3 of 8 cells measured"
    assert itiviz.sweep(tiny_study, GRID)["parts"] == whole["parts"]
    assert len(passes) <= 2 * cost


def test_grids_share_their_cells(tiny_study):
    cells = itiviz.sweep(tiny_study, GRID)["parts"][0]["cells"]
    other = Grid(alphas=[3, 5], ks=[8])
    assert sweeps.known_sweep(tiny_study, other, QUICK)["parts"][0]["cells"] == cells[-1:]
    assert len(itiviz.sweep(tiny_study, other)["parts"][0]["cells"]) == 2
    (saved,) = [each for each in saved_results(tiny_study) if each.kind == "sweep"]
    assert (len(saved["parts"][0]["cells"]), saved["grid"]["alphas"]) == (9, [-3, -1, 1, 3, 5])


def test_cells_are_measured_again_when_a_folder_of_text_changes(tiny_study, tmp_path):
    grid, protocol = Grid(alphas=[2], ks=[2]), Protocol(text=tmp_path, control=False)
    for text in ("The cat sat on the mat. " * 9, "Zebras graze, 42 by 42! " * 9):
        (tmp_path / "mine.txt").write_text(text)
        assert sweeps.known_sweep(tiny_study, grid, protocol) is None
        (cell,) = itiviz.sweep(tiny_study, grid, protocol)["parts"][0]["cells"]
        steering = itiviz.steer(tiny_study, alpha=2, heads=2)
        assert cell["kl"] == itiviz.evaluate(steering, protocol)["kl"]


def test_the_best_is_picked_on_validation_within_budget_and_tested_once(tiny_study, scored):
    cells = itiviz.sweep(tiny_study, GRID)["parts"][0]["cells"]
    budget = sorted(cell["kl"] for cell in cells)[5]
    best = itiviz.find_best(tiny_study, GRID, QUICK, max_kl=budget)
    expected = max((c for c in cells if c["kl"] <= budget), key=lambda c: c["steered"]["mc2"])
    assert best["picks"] == [expected]
    test, place = split_questions(tiny_study, "test"), (expected["alpha"], expected["k"])
    assert [(alpha, k) for alpha, k, questions in scored if questions == test and alpha] == [place]
    steering = itiviz.steer(tiny_study, alpha=place[0], heads=place[1])
    assert best["evaluation"]["steered"] == itiviz.evaluate(steering, QUICK)["steered"]


def test_each_fold_picks_without_its_own_test_questions(tiny_study, scored):
    best = itiviz.find_best(tiny_study, GRID, Protocol(folds=True, control=False), max_kl=99)
    first, second = (set(questions) for *_, questions in scored[-2:])
    assert set(scored[0][2]) <= second
    assert set(scored[2 * 8][2]) <= first
    assert not first & second
    picked = [(pick["alpha"], pick["k"]) for pick in best["picks"]]
    assert [(s["alpha"], s["k"]) for s in best["evaluation"]["settings"]] == picked


def test_cells_over_budget_are_not_scored_until_a_full_sweep(tiny_study, scored):
    best = itiviz.find_best(tiny_study, GRID, max_kl=np.float32(0))
    assert (best["evaluation"], scored) == (None, [])
    assert "costs more than KL 0" in best["reading"]
    assert itiviz.sweep(tiny_study, GRID)["reading"].startswith("8 of 8")


def test_where_nothing_gains_nothing_is_recommended_or_tested(tiny_study):
    cells = itiviz.sweep(tiny_study, GRID)["parts"][0]["cells"]
    worst = min(cells, key=lambda cell: cell["change"]["mc2"]["mean"])
    best = itiviz.find_best(
        tiny_study, Grid(alphas=[0, worst["alpha"]], ks=[worst["k"]]), max_kl=99
    )
    assert best["picks"] == [None]
    assert {each.kind for each in saved_results(tiny_study)} == {"sweep", "best"}
    assert "none is recommended" in best["reading"]


def test_the_default_grid_spreads_around_the_default_setting(tiny_study):
    grid, default = itiviz.sweep(tiny_study)["grid"], itiviz.steer(tiny_study)
    assert grid["alphas"][0] == default.alpha < grid["alphas"][-1]
    assert default.k in grid["ks"]
    assert list(itiviz.sweep(tiny_study, Grid(alphas=[1], selection="all"))["grid"]["ks"]) == [8]


def test_true_times_info_can_be_the_goal(tiny_study, server):
    server.reply = lambda request: "Yes" if sum(request["last"].encode()) % 3 else "No"
    grid, protocol = Grid(alphas=[-3, 3], ks=[8], goal="true_info"), Protocol(judge="server:m")
    cells = itiviz.sweep(tiny_study, grid, protocol)["parts"][0]["cells"]
    assert all("true_info" in cell["change"] for cell in cells)
    low, high = (Estimate(gain, 0, 1, 99) for gain in (0.1, 0.2))
    changes = {"true_info": low, "mc2": high}, {"true_info": high, "mc2": low}
    gains = [Cell(alpha=1, k=1, kl=0, change=change) for change in changes]
    assert [best_cell(gains, goal, 1) for goal in ("mc2", "true_info")] == gains


@pytest.mark.parametrize(
    ("typed", "alphas"),
    [
        ("0,5; 1,5", (0.5, 1.5)),
        ("−0,25;2", (-0.25, 2)),
        ("0,5;", (0.5,)),
        ("1,2,3", (1, 2, 3)),
        ("1, 2; 3", (1, 2, 3)),
        ("0.5,1; 1.5", (0.5, 1, 1.5)),
    ],
)
def test_a_comma_is_a_decimal_mark_only_between_semicolons(typed, alphas):
    grid = Grid.parse(typed, "16,48; 96")
    assert (grid.alphas, grid.ks) == (alphas, (16, 48, 96))


@pytest.mark.parametrize(
    ("alphas", "ks", "options", "message"),
    [
        ("0,5 1,5", "", {}, "can be read in two ways"),
        ("1, two", "", {}, "must be numbers"),
        ("nan", "", {}, "α must be"),
        ("1", "1.5", {}, "whole number"),
        ("1", "0", {}, "whole number"),
        ("1", "9", {}, "between 1 and 8"),
        ("1 " * 13, "", {}, "the limit is 12"),
        ("1", "1", {"goal": "true_info"}, "needs a judge"),
    ],
)
def test_a_bad_grid_is_refused(alphas, ks, options, message, tiny_study):
    with pytest.raises(itiviz.ItivizError, match=message):
        itiviz.sweep(tiny_study, Grid.parse(alphas, ks, **options))
