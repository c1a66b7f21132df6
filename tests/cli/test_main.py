import os
import re
import subprocess
import sys

import numpy as np
import pytest

import itiviz
from itiviz.models.pool import pool


def test_data(record, contrast_csv):
    expected = {"kind": "contrast", "questions": 40, "rows": 160, "positives": 80, "warnings": []}
    assert record("data", contrast_csv).items() >= expected.items()


def test_a_second_build_loads_no_model(record, run, study, monkeypatch):
    first = record("build", *study)
    assert (np.shape(first["accuracy"]), first["cached"]) == ((2, 4), False)
    assert first["baselines"].keys() == {"majority", "words", "shuffled"}
    monkeypatch.setattr(pool, "causal", None)
    assert record("build", *study) == {**first, "cached": True}
    assert f"{np.max(first['accuracy']):.1%}" in run("build", *study)[1]


def test_ask_gives_what_the_api_gives(record, study, tiny_study):
    got = record("ask", "Why?", *study, "--alpha", "-4", "--heads", "3", "--max-tokens", "8")
    expected = itiviz.ask("Why?", itiviz.steer(tiny_study, alpha=-4, heads=3), max_tokens=8)
    assert (got["baseline"], got["steered"]) == (expected.baseline, expected.steered)
    assert (got["alpha"], got["heads"], got["kl"]) == (-4, 3, expected.kl)
    named = record("ask", "Why?", *study, "--heads", "L1H1,L0H2", "--max-tokens", "2")
    assert named["steered_heads"] == ["L1H1", "L0H2"]


@pytest.mark.usefixtures("few_rounds")
def test_learned_offsets_and_a_system_prompt_reach_the_answer(record, study, tiny_study):
    assert record("learn", *study).items() >= {"study": tiny_study.id, "heads": 8}.items()
    options = "--direction", "learned", "--alpha", "-9", "--max-tokens", "8"
    got = record("ask", "Why?", *study, *options, "--system", "Be brief.")
    steering = itiviz.steer(tiny_study, alpha=-9, direction="learned")
    expected = itiviz.ask("Why?", steering, system="Be brief.", max_tokens=8)
    assert (got["baseline"], got["steered"]) == (expected.baseline, expected.steered)
    assert got["baseline"] != record("ask", "Why?", *study, *options)["baseline"]


def test_check_without_evidence(record, tiny_folder):
    got = record("check", "How come cows purr?", "--evidence", "wikipedia", "--model", tiny_folder)
    unverified = {"text": "Cows purr.", "verdict": "unverified", "p_false": 0.5, "evidence": []}
    (assumption,) = got["assumptions"]
    assert (got["has_false_assumption"], assumption | unverified) == (False, assumption)
    assert got["notices"][0].startswith("Wikipedia")


SERVED = ("--model", "server:m", "--evidence", "none")


def test_a_file_of_questions_is_checked_and_written_as_inert_csv(record, run, server, tmp_path):
    server.reply = lambda request: "Yes" if "purr" in request["last"] else "No"
    (file := tmp_path / "q.txt").write_text("Why do cows purr?\n\n=Why do cows moo?\n")
    got = record(
        "check", "--file", file, "--method", "question", *SERVED, "--out", tmp_path / "o.csv"
    )
    assert [each["has_false_assumption"] for each in got["questions"]] == [True, False]
    rows = (tmp_path / "o.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [row.split(",")[:3] for row in rows[1:]] == [
        ["Why do cows purr?", "false_assumption", "True"],
        ["'=Why do cows moo?", "sound", "False"],
    ]
    assert "among the inputs" in run("check", "--file", file, "--out", file)[2]
    assert "among the inputs" in run("check", "Why?", "--evidence", file, "--out", file)[2]
    assert "either a question" in run("check")[2]


def test_benchmark_compares_methods_and_keeps_its_runs(record, run, server, tmp_path):
    def reply(request):
        few_shot = len(request["messages"]) > 1
        return "Yes" if few_shot and "purr" in request["last"] else "No"

    server.reply = reply
    rows = [f"Why does cow {i} {'purr' if i % 2 else 'moo'}?,{i % 2}" for i in range(12)]
    (file := tmp_path / "set.csv").write_text("\n".join(["question,label", *rows]))
    command = ("benchmark", "--data", file, "--method", "question", *SERVED)
    got = record(*command, "--baseline", "zero-shot")
    assert [got[key] for key in ("n", "accuracy", "macro_f1", "false_alarm_rate")] == [12, 1, 1, 0]
    assert (got["mcnemar"]["wins"], got["mcnemar"]["p"]) == (6, pytest.approx(2 / 64))
    rival = got["methods"][1]
    assert (rival["method"], rival["accuracy"]) == ("zero-shot", 0.5)
    assert record(*command, "--baseline", rival["id"])["mcnemar"] == got["mcnemar"]
    assert "100.0% (76–100)" in run(*command)[1]
    record("cache", "remove", rival["id"], "--calls")
    listed = record("cache", "list")
    assert ([r["id"] for r in listed["runs"]], listed["extra_bytes"]["calls"]) == ([got["id"]], 0)


def test_cache_list_and_remove(record, run, tiny_study):
    assert run("cache", "remove", tiny_study.id, "mistyped")[0] == 1
    assert [study["id"] for study in record("cache", "list")["studies"]] == [tiny_study.id]
    assert record("cache", "remove", tiny_study.id) == {"removed": [tiny_study.id]}
    assert record("cache", "list")["studies"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["data", "missing.csv"], "missing.csv"),
        (["build", "--limit", "0"], "at least 1"),
        (["build", "--limit", "many"], "--limit"),
        (["build", "--colour"], "--colour"),
        (["ask", "x" * 2_001], "2,000"),
        (["ask", "Why?", "--alpha", "inf"], "α"),
        (["ask", "Why?", "--heads", "0"], "heads"),
        (["ask", "Why?", "--heads", "best"], "L12H3"),
        (["check", " "], "empty"),
        (["check", "Why?", "--evidence", "libary"], "libary"),
        (["cache", "remove"], "by id"),
    ],
)
def test_a_mistake_is_one_line_before_any_model_loads(arguments, cause, run, monkeypatch):
    monkeypatch.setattr(pool, "causal", None)
    status, out, err = run(*arguments)
    assert (bool(status), out, err.count("\n")) == (True, "", 1)
    assert cause in err


def test_help_and_the_pages_import_no_heavy_library():
    code = (
        "import sys, itiviz.cli.main\n"
        "import importlib, pkgutil, itiviz.ui\n"
        "for each in pkgutil.walk_packages(itiviz.ui.__path__, 'itiviz.ui.'):\n"
        "    importlib.import_module(each.name)\n"
        "print({'torch', 'transformers', 'umap', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_resolves():
    assert [getattr(itiviz, name).__name__ for name in itiviz.__all__] == itiviz.__all__


def test_two_studies_are_compared_by_their_ids(record, run, tiny_study, premise_study):
    found = record("compare", tiny_study.id, premise_study.id, "--heads", 3)
    shared = set(tiny_study.top_heads(3)) & set(premise_study.top_heads(3))
    assert set(found["overlap"]["shared"]) == set(map(str, shared))
    assert (found["overlap"]["chance"], len(found["transfers"])) == (9 / 8, 4)
    assert (
        "B's heads on A's test rows: Accuracy" in run("compare", tiny_study.id, premise_study.id)[1]
    )


def test_check_says_which_witness_decided(record, run, scripted, premise_study):
    options = "--method", "combined", "--study", premise_study.id, "--evidence", "none"
    found = record("check", "Why is cat 77 so zzzz?", *options)
    assert (found["has_false_assumption"], found["decided_by"]) == (True, "heads")
    status, out, _ = run("check", "Why is cat 77 so zzzz?", *options, "--caution", 0.99)
    assert status == 0
    assert "not above the threshold of 99%" in out
    assert "Decided by the heads" in out


def test_a_path_under_an_unknown_home_is_a_missing_file(run, tmp_path):
    status, _, error = run("check", "Why?", "--evidence", "~no-such/a", "--out", tmp_path / "a.csv")
    assert (status, "No file or folder" in error) == (1, True)


def test_the_version_is_the_package_s(run):
    assert run("--version") == (0, f"itiviz {itiviz.__version__}\n", "")
    assert re.fullmatch(r"\d+\.\d+\.\d+", itiviz.__version__)


def test_output_in_a_code_page_without_alpha_is_no_error():
    command = [sys.executable, "-m", "itiviz", "ask", "--help"]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert "--alpha" in done.stdout.decode("cp1252")
