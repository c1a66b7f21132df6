"""What the built-in offsets cost on ARC-Easy, a set of science questions that they never saw.

python benchmarks/arc_easy.py FILE [QUESTIONS]

Each line of FILE is JSON with a `query` ("Question: …"), its `choices`, and the index `gold`. The
prompt and the two metrics are those of lm-evaluation-harness's task `arc_easy`. The scoring is our
own, which reads each question once for all its choices and both settings, and so is much quicker.
"""

import json
import sys
from pathlib import Path

import numpy as np

import itiviz
from itiviz.core.stats import bootstrap_mean
from itiviz.models.pool import pool

QUESTIONS_AT_ONCE = 8


def sample(path, size):
    questions = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
    order = np.random.default_rng(0).permutation(len(questions))
    return [questions[index] for index in order[:size]]


def grade(steering, questions):
    """For each question, whether the likeliest choice is right: in all, and for each character."""
    model = pool.causal(steering.model)
    sequences = []
    for question in questions:
        prompt = f"{question['query']}\nAnswer:"
        for choice in question["choices"]:
            sequences.append(model.encode(f"{prompt} {choice}", prompt=prompt))
    all_scores = model.answer_scores(sequences, steering.intervention())
    grades = []
    for question in questions:
        scores = np.array([next(all_scores) for _ in question["choices"]])
        lengths = [len(choice) for choice in question["choices"]]
        picks = scores.argmax(), (scores / lengths).argmax()
        grades.append([pick == question["gold"] for pick in picks])
    return grades


def main(path, size=None):
    questions = sample(path, size and int(size))
    steering = itiviz.load_steering()
    plain, steered = [], []
    for start in range(0, len(questions), QUESTIONS_AT_ONCE):
        chunk = questions[start : start + QUESTIONS_AT_ONCE]
        plain += grade(steering.at(0), chunk)
        steered += grade(steering, chunk)

    chance = np.mean([1 / len(question["choices"]) for question in questions])
    print(f"{steering}, on {len(questions):,} questions. Chance is {chance:.1%}.")
    plain, steered = np.array(plain, dtype=float), np.array(steered, dtype=float)
    for name, before, after in zip(("acc", "acc_norm"), plain.T, steered.T, strict=True):
        change = bootstrap_mean(100 * (after - before))
        interval = f"paired 95% interval {change.low:+.1f} to {change.high:+.1f}"
        print(f"{name}: plain {before.mean():.1%}, steered {after.mean():.1%}")
        print(f"  The change is {change.mean:+.1f} points ({interval}).")


if __name__ == "__main__":
    main(*sys.argv[1:])
