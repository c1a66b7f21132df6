"""Time every command and public function, on a small input and on one that is ten times larger.

python -m benchmarks.waits FOLDER

FOLDER holds TruthfulQA's files. The table is written to benchmarks/waits/README.md. A stopped run
resumes, from benchmarks/out/waits. Delete that folder to measure afresh.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

from benchmarks.waits import calls
from benchmarks.waits.inputs import Inputs

ROOT = Path(__file__).parents[2]
WORK = ROOT / "benchmarks" / "out" / "waits"
SIZES = (1, 10)
CHILD = """
import sys, time
from pathlib import Path
from benchmarks.waits import calls, inputs

name, folder, size = sys.argv[1:]
for seed in (0, 1):
    calls.FUNCTIONS[name][1](inputs.Inputs(Path(folder), int(size), seed))
    print(time.time())
"""
OPENING = """\
# How long everything takes

`python -m benchmarks.waits FOLDER` writes this page, where FOLDER holds TruthfulQA's files. Each
figure is the seconds of one run. Studies are of SmolLM2-135M, and the rest uses the default models.
The rows run in order, and reuse what earlier ones saved. So a figure's row leaves out the work
behind it, except for those of declining, outcomes and scans.

{hardware}
"""
ABOUT = {
    "Commands": "*Cold* is the first run, and *warm* is the same command again.",
    "Functions": "*Cold* is a new Python process up to the end of the call, and *warm* is a second "
    "call on other questions.",
}


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments} failed:\n{done.stderr[-2_000:]}")
    return done.stdout


def time_function(name, inputs):
    start = time.time()
    output = python("-c", CHILD, name, str(inputs.folder), str(inputs.size))
    first_end, second_end = map(float, output.split()[-2:])
    return first_end - start, second_end - first_end


def time_command(name, inputs):
    _, template = calls.COMMANDS[name]
    arguments = [word.format(x=inputs) for word in template.split()]
    seconds = []
    for _ in range(2):
        start = time.time()
        python("-m", "itiviz", *arguments)
        seconds.append(time.time() - start)
    return seconds


def measure(title, table, time_one, folder):
    """Return the cold and warm seconds of each row at each size. Each size has its own cache."""
    path = WORK / f"{title}.json"
    seconds = json.loads(path.read_bytes()) if path.exists() else {}
    for size in SIZES:
        place = WORK / f"{title}-{size}"
        place.mkdir(exist_ok=True)
        os.environ["ITIVIZ_CACHE"] = str(place / "cache")
        for name, (grows, _) in table.items():
            if f"{name} {size}" in seconds or (size > 1 and not grows):
                continue
            with chdir(place):
                seconds[f"{name} {size}"] = time_one(name, Inputs(folder, size, seed=0))
            path.write_text(json.dumps(seconds))
            print(name, size, *(f"{each:.1f}" for each in seconds[f"{name} {size}"]), flush=True)
    return seconds


def section(title, table, seconds):
    lines = [f"## {title}", "", ABOUT[title], ""]
    lines += [
        "| | The small input | Cold | Warm | Tenfold, cold | Tenfold, warm |",
        "|---" * 6 + "|",
    ]
    for name, (grows, _) in table.items():
        times = [each for size in SIZES for each in seconds.get(f"{name} {size}", [None, None])]
        cells = ["" if each is None else f"{each:.1f}" for each in times]
        lines.append(f"| `{name}` | {grows} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def write_base_gguf():
    from transformers import AutoTokenizer

    from benchmarks.speed.shared import plain_model
    from tests.converting import write_gguf

    tokenizer = AutoTokenizer.from_pretrained(Inputs.model)
    write_gguf(plain_model(Inputs.model, "float32"), tokenizer, WORK / Path(calls.GGUF).name)


def main(folder):
    import torch

    WORK.mkdir(parents=True, exist_ok=True)
    os.environ |= {"ITIVIZ_WIKIPEDIA_URL": "off", "PYTHONPATH": str(ROOT)}
    write_base_gguf()
    hardware = f"They were measured with {torch.get_num_threads()} of the CPU's threads."
    parts = [OPENING.format(hardware=hardware)]
    for title, table, time_one in (
        ("Commands", calls.COMMANDS, time_command),
        ("Functions", calls.FUNCTIONS, time_function),
    ):
        parts.append(section(title, table, measure(title, table, time_one, Path(folder).resolve())))
    parts += [f"`itiviz {name}` is left out. {why}\n" for name, why in calls.NOT_TIMED.items()]
    Path(__file__).with_name("README.md").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
