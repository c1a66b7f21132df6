"""The GPU's path without a GPU. The tests are in `on_card.py`, which needs a process of its own."""

import subprocess
import sys
from pathlib import Path


def test_every_job_runs_on_a_stand_in_card(tmp_path):
    tests = Path(__file__).with_name("on_card.py")
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inner'}", tests]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
