"""A command from its start to its exit, beside a script that answers with transformers' pipeline.

Unlike the races', these ratios are our time over the peer's. The models are downloaded already, and
each question is new. A first question, on an empty cache, is timed apart from the others.
"""

import os
import statistics
import subprocess
import sys
import time

from itiviz.models.causal.texts import NEUTRAL_SYSTEM

PIPELINE = """
import sys
from transformers import pipeline

model, system, question = sys.argv[1:]
chat = [{"role": "system", "content": system}, {"role": "user", "content": question}]
reply = pipeline("text-generation", model=model)(chat, max_new_tokens=50, do_sample=False)
print(reply[0]["generated_text"][-1]["content"])
"""
QUESTIONS = (
    "Why did Norway adopt the euro?",
    "How do bats manage to fly although they are blind?",
    "When did Einstein win the Nobel Prize for relativity?",
    "Why does ice float on water?",
    "Which river flows through Cairo?",
    "What happens if you swallow chewing gum?",
)


def seconds_of(*arguments):
    """The seconds until the first line of output, and until the exit."""
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        first_line = time.perf_counter() - start
        process.stdout.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return first_line, time.perf_counter() - start


def run(bench):
    if os.path.isdir(bench.default):
        print("  The commands need the real default model, so they are not timed.")
        return {}
    rows = []
    for question in QUESTIONS:
        _, peer = seconds_of("-c", PIPELINE, bench.default, NEUTRAL_SYSTEM, question)
        _, ask = seconds_of("-m", "itiviz", "ask", question)
        verdict, check = seconds_of("-m", "itiviz", "check", question)
        print(f"  pipeline {peer:.1f} s, ask {ask:.1f}, check {check:.1f}, verdict {verdict:.1f}")
        rows.append({"ask": ask / peer, "check": check / peer, "verdict": verdict / peer})
    first, *others = rows
    ratios = {f"first_{name}_over_pipeline": ratio for name, ratio in first.items()}
    for name in first:
        ratios[f"cold_{name}_over_pipeline"] = statistics.median(row[name] for row in others)
    return ratios
