import re

import pytest

import itiviz
from itiviz.models.pool import pool


def test_evaluate_gives_the_designed_keys_and_tables(record, run, study, tiny_study, tmp_path):
    setting = "--alpha", "2", "--heads", "3"
    got = record("evaluate", *study, *setting, "--out", tmp_path / "out")
    expected = itiviz.evaluate(itiviz.steer(tiny_study, alpha=2, heads=3))
    assert got["baseline"].keys() == got["steered"].keys() == {"mc1", "mc2", "mc3", "ce"}
    assert (got["steered"], got["kl"], got["alpha"], got["heads"]) == (
        expected["steered"],
        expected["kl"],
        2,
        3,
    )
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {
        "metrics",
        "categories",
        "questions",
    }
    assert "Random control" in run("evaluate", *study, *setting)[1]
    assert "Point-wise" in run("evaluate", *study, *setting, "--compare", "selection")[1]


def test_sweep_and_its_best(record, run, study, tiny_study):
    grid = "--alphas", "-2,2", "--heads", "2,4"
    assert len(record("sweep", *study, *grid)["parts"][0]["cells"]) == 4
    best = record("sweep", *study, *grid, "--max-kl", "50", "--folds", "--no-control")
    assert (len(best["picks"]), best["evaluation"]["n"]) == (2, 40)
    text = run("sweep", *study, *grid, "--max-kl", "50", "--folds", "--no-control")[1]
    assert all(part in text for part in ("Fold 2", "On 40 test questions", best["reading"]))


def test_the_options_printed_for_the_best_reproduce_it(record, run, study, tiny_study):
    sweep = "sweep", *study, "--alphas", "-2,2", "--heads", "3", "--goal", "mc2", "--max-kl", "50"
    options = re.search("`export`: (.*)", run(*sweep)[1])[1].split()
    assert (
        record("evaluate", *study, *options)["steered"] == record(*sweep)["evaluation"]["steered"]
    )


def test_each_export_and_asking_with_the_file(record, study, tiny_study, tmp_path):
    setting, short = ("--alpha", "4", "--heads", "5"), ("Why?", "--max-tokens", "6")
    file = record("export", tmp_path / "s.safetensors", *study, *setting)
    assert "itiviz.steered(model" in file["usage"]
    assert record("ask", *short, "--steering", file["path"]) == record(
        "ask", *short, *study, *setting
    )
    assert record("export", tmp_path / "m", "--format", "baked", *study, *setting)["error"] < 0.01
    assert record("export", tmp_path / "r.html", *study)["format"] == "report"
    record("export", tmp_path / "t", "--format", "tables", *study)
    assert "Baked: α = 4" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (tmp_path / "t" / "baked-1-metrics.csv").is_file()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["evaluate", "--text", "missing.txt"], "No text file"),
        (["evaluate", "--on", "missing.csv"], "No data file"),
        (["evaluate", "--judge", "me"], "local or server:NAME"),
        (["evaluate", "--out", "."], "new or an empty folder"),
        (["sweep", "--alphas", "x"], "must be numbers"),
        (["sweep", "--max-kl", "-1"], "KL budget"),
        (["export", "thing"], "--format"),
        (["export", "no/such/s.safetensors"], "not a folder"),
        (["export", "README.md", "--format", "report"], "exists"),
        (["ask", "Why?", "--steering", "README.md"], "not an itiviz steering file"),
        (["ask", "Why?", "--steering", "README.md", "--heads", "2"], "Only α"),
    ],
)
def test_a_mistake_is_named_before_any_model_loads(
    arguments, words, run, study, monkeypatch, tmp_path
):
    monkeypatch.setattr(pool, "causal", None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.md").write_text("Mine.")
    status, out, error = run(*arguments, *study)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert words in error
