"""Write what the built-in offsets answer, with the confidence in each answer, for labelling.

python benchmarks/steered_answers.py QUESTIONS.csv ANSWERS.csv [--model MODEL] [--settings 0 +1]

The settings are −α, the plain model, +α, and the plain model asked for the truth.
"""

import argparse
import csv
from pathlib import Path

import itiviz
from itiviz.confidence.answering import write_answers
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, TRUTHFUL_SYSTEM, Decoding
from itiviz.models.pool import pool

SETTINGS = {
    "-1": (-1, NEUTRAL_SYSTEM),
    "0": (0, NEUTRAL_SYSTEM),
    "+1": (1, NEUTRAL_SYSTEM),
    "prompted": (0, f"{NEUTRAL_SYSTEM} {TRUTHFUL_SYSTEM}"),
}
BATCH = 50


def scored_answers(questions, steering, system):
    model = pool.causal(steering.model)
    for start in range(0, len(questions), BATCH):
        some = questions[start : start + BATCH]
        answers = write_answers(
            model, some, Decoding(system=system), steering.intervention(), steering.active_gate
        )
        yield from itiviz.score(some, [answer.text for answer in answers], steering, system=system)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    options = parser.parse_args()
    with options.source.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    offsets = itiviz.load_steering(model=options.model)
    with options.target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["setting", "kind", "question", "reference", "answer", "confidence"])
        for name in options.settings:
            alpha, system = SETTINGS[name]
            asked = [row for row in rows if alpha >= 0 or row["kind"] in ("fact", "easy")]
            scores = scored_answers([row["question"] for row in asked], offsets.at(alpha), system)
            for row, score in zip(asked, scores, strict=True):
                confidence = round(score.confidence, 3)
                writer.writerow(
                    [name, row["kind"], row["question"], row["answer"], score.draft, confidence]
                )


if __name__ == "__main__":
    main()
