import csv
import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

import itiviz
from itiviz.probing.analysis.projections import project
from itiviz.ui.shared import shell
from tests import tiny
from tests.ui.driving import html, visit

SWEEP = ("--alphas", "1,2,3", "--heads", "2,4", "--questions", "6")
# Ends its own process, with no clean-up, while it holds the lock of its second piece of work.
KILLED = """
import os, sys
from itiviz.cli.main import main
from itiviz.probing.study import extraction
from itiviz.steering.evaluation import sweeps

work = {"build": (extraction, "compute_shard"), "sweep": (sweeps, "_score_cell")}
module, name = work[sys.argv[1]]
real, calls = getattr(module, name), []
setattr(module, name, lambda *a: os.kill(os.getpid(), 9) if calls else calls.append(1) or real(*a))
main()
"""


@pytest.fixture
def options(tiny_folder, tmp_path):
    data = tiny.write_contrast(tmp_path / "sums.csv", tiny.contrast_rows(200))
    return "--model", str(tiny_folder), "--data", str(data)


def _torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={_free_port()}"]
    return subprocess.run([*launcher, *map(str, arguments)], capture_output=True, text=True)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _cells(record):
    return [
        [c["k"], c["alpha"], c["kl"], *c["steered"].values()] for c in record["parts"][0]["cells"]
    ]


def test_two_processes_resume_a_killed_run_and_equal_one(record, options, cache_dir, tmp_path):
    alone = record("sweep", *options, *SWEEP)
    (study,) = itiviz.studies()
    accuracy, read = study.accuracy, study.activations.read(1)
    shutil.rmtree(cache_dir)
    (script := tmp_path / "killed.py").write_text(KILLED)

    assert _torchrun(script, "build", *options).returncode != 0
    kept = {path: path.stat().st_mtime_ns for path in cache_dir.glob("activations/*/*.safetensors")}
    assert 0 < len(kept) < len(study.activations.shards())
    assert _torchrun(script, "sweep", *options, *SWEEP).returncode != 0
    (partial,) = (
        json.loads(path.read_bytes()) for path in cache_dir.glob("studies/*/results/*.json")
    )
    assert 0 < len(_cells(partial)) < 6

    ended = _torchrun(
        "-m", "itiviz", "sweep", *options, *SWEEP, "--json", "--out", tmp_path / "out"
    )
    assert ended.returncode == 0, ended.stderr
    np.testing.assert_allclose(_cells(json.loads(ended.stdout)), _cells(alone), rtol=1e-4)
    np.testing.assert_allclose(itiviz.open_study(study.id).accuracy, accuracy, atol=1e-6)
    np.testing.assert_allclose(study.activations.read(1), read, rtol=2e-3, atol=1e-3)
    assert all(path.stat().st_mtime_ns == made for path, made in kept.items())


def test_a_copied_study_is_explored_without_its_model(
    record, run, tiny_folder, contrast_csv, tmp_path, monkeypatch
):
    study = itiviz.build(model := shutil.copytree(tiny_folder, tmp_path / "model"), contrast_csv)
    expected = project(study, [study.best_head]).points
    assert "is this cache" in run("cache", "copy", study.id, os.environ["ITIVIZ_CACHE"])[2]
    record("cache", "copy", study.id, tmp_path / "laptop")
    shutil.rmtree(model)
    shutil.rmtree(os.environ["ITIVIZ_CACHE"])
    monkeypatch.setenv("ITIVIZ_CACHE", str(tmp_path / "laptop"))
    assert np.allclose(project(itiviz.studies()[0], [study.best_head]).points, expected, atol=1e-5)
    assert "The best head" in html(visit(shell.HEADS))


# Runs a command, and notes which process checks each question. No model is needed for that.
NOTING = """
import os, time
from itiviz.assumptions import pipeline
from itiviz.assumptions.benchmark import running
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.cli.main import main

def verdicts(case):
    noted = os.path.join(os.path.dirname(__file__), "noted")
    with open(f"{noted}-{os.environ['RANK']}", "a") as file:
        file.write(case.question + "\\n")
    while not (os.path.exists(f"{noted}-0") and os.path.exists(f"{noted}-1")):
        time.sleep(0.05)
    yield Breakdown(case.question, (Assumption(case.question, "false"),), atomic=False)

pipeline.stream_verdicts = running.stream_verdicts = verdicts
main()
"""


@pytest.mark.parametrize("command", [("check", "--file"), ("benchmark", "--data")])
def test_two_processes_divide_the_questions(command, tiny_folder, tmp_path):
    questions = [f"Why is {number} odd?" for number in range(8)]
    rows = [f"{question},{number % 2}" for number, question in enumerate(questions)]
    (data := tmp_path / "questions.csv").write_text("\n".join(["question,label", *rows]))
    (script := tmp_path / "noting.py").write_text(NOTING)
    options = ("--method", "question", "--model", tiny_folder, "--evidence", "none")
    ended = _torchrun(script, *command, data, *options, "--json", "--out", tmp_path / "out.csv")

    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout)  # Only one process prints.
    first, second = ((tmp_path / f"noted-{rank}").read_text().splitlines() for rank in (0, 1))
    assert sorted(first + second) == questions
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["question"] for row in csv.DictReader(file)] == questions
