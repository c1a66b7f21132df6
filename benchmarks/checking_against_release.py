"""Time `itiviz check --file` in this checkout and in an earlier commit, one after the other.

python benchmarks/checking_against_release.py COMMIT MESSAGES_FILE DOCUMENTS

Each runs with its default settings and an empty cache. Starting, loading the models and indexing
the documents are timed on the first message alone, and taken off the time for each further one.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def check_file(checkout, messages, documents):
    """Return the command's seconds and its peak memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "messages.txt").write_text("\n".join(messages), encoding="utf-8")
        command = [sys.executable, "-c", "from itiviz.cli.main import main; main()", "check"]
        command += ["--file", "messages.txt", "--evidence", str(documents), "--out", "out.csv"]
        environment = os.environ | {"PYTHONPATH": str(checkout), "ITIVIZ_CACHE": f"{folder}/cache"}
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The check failed in {checkout}.")
        return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def seconds_a_message(name, checkout, messages, documents):
    check_file(checkout, messages[:1], documents)  # It downloads the models and compiles the code.
    first, _ = check_file(checkout, messages[:1], documents)
    total, memory = check_file(checkout, messages, documents)
    each = (total - first) / (len(messages) - 1)
    print(f"{name}: {first:.1f} s for one, {each:.2f} s for each further one, {memory:.2f} GB")
    return each


def main(commit, messages_file, documents):
    messages = Path(messages_file).read_text(encoding="utf-8").splitlines()
    documents = Path(documents).resolve()
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        theirs = seconds_a_message(commit, release, messages, documents)
    ours = seconds_a_message("This checkout", ROOT, messages, documents)
    print(f"Ratio: {theirs / ours:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
