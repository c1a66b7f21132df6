"""A run is found again until its version, its weights or its prompts change."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import itiviz
from itiviz.assumptions import prompts
from itiviz.assumptions.benchmark.runs import saved_runs
from itiviz.assumptions.methods import combined
from itiviz.cache import kinds

AGAIN = """
import sys, itiviz
assert itiviz.__file__.startswith(sys.argv[2])
itiviz.benchmark(sys.argv[1], itiviz.Method("zero-shot", model="server:m"), "none")
"""


@pytest.fixture
def questions(tmp_path, server):
    server.reply = lambda _: "Yes"
    path = tmp_path / "set.csv"
    path.write_text("question,label\nWhy do cows purr?,1\nWhy do cats purr?,0\n")
    return path


def run_on(questions):
    """Returns the newest run."""
    itiviz.benchmark(questions, itiviz.Method("zero-shot", model="server:m"), "none")
    return saved_runs()[-1]


def test_renaming_a_variable_keeps_the_run_and_its_tags(questions, tmp_path):
    run = run_on(questions)
    run.tag(1, "Ambiguous")
    copy = tmp_path / "edited"
    shutil.copytree(Path(itiviz.__file__).parent, copy / "itiviz")
    edited = copy / "itiviz" / "assumptions" / "benchmark" / "running.py"
    source = edited.read_text("utf-8")
    assert "first_sources" in source
    edited.write_text(source.replace("first_sources", "renamed"), "utf-8")
    command = [sys.executable, "-c", AGAIN, str(questions), str(copy)]
    subprocess.run(command, cwd=copy, env={**os.environ, "PYTHONPATH": str(copy)}, check=True)
    assert saved_runs() == [run]
    assert run.tags() == {1: "Ambiguous"}


@pytest.mark.parametrize("change", ["version", "weights", "prompt"])
def test_another_version_weights_or_prompt_makes_another_run(
    change, questions, tmp_path, monkeypatch
):
    first = run_on(questions)
    assert run_on(questions) == first
    if change == "version":
        raised = replace(kinds.BENCHMARKS, version=kinds.BENCHMARKS.version + 1)
        monkeypatch.setattr(kinds, "BENCHMARKS", raised)
    elif change == "weights":
        (tmp_path / "weights.json").write_text("{}")
        monkeypatch.setattr(combined, "WEIGHTS", tmp_path / "weights.json")
    else:
        every_prompt = prompts.every_prompt()
        monkeypatch.setattr(prompts, "every_prompt", lambda: every_prompt[1:])
    second = run_on(questions)
    assert (second.id != first.id, second.finished) == (True, True)
    assert saved_runs() == [first, second]
