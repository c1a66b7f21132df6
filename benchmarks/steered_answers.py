"""Write what the built-in offsets answer, beside the plain and the prompted model, for labelling.

python benchmarks/steered_answers.py tools/questions/steering-test.csv answers.csv
"""

import csv
import sys
from pathlib import Path

import itiviz
from itiviz.backend import workbench
from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, TRUTHFUL_SYSTEM, Decoding
from itiviz.models.pool import pool

SETTINGS = {
    "-1": (-1, NEUTRAL_SYSTEM),
    "0": (0, NEUTRAL_SYSTEM),
    "+1": (1, NEUTRAL_SYSTEM),
    "prompted": (0, f"{NEUTRAL_SYSTEM} {TRUTHFUL_SYSTEM}"),
}
BATCH = 32


def answers(questions, steering, system):
    model = pool.causal(steering.model)
    prompts = [model.prompt_ids(question, "chat", system=system) for question in questions]
    for start in range(0, len(prompts), BATCH):
        some = prompts[start : start + BATCH]
        yield from answer_all(model, some, Decoding(prompt="chat"), steering.intervention())


def main(source, target):
    with Path(source).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    offsets = itiviz.load_steering()
    with Path(target).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["setting", "kind", "question", "reference", "answer", "tokens"])
        for name, (alpha, system) in SETTINGS.items():
            asked = [row for row in rows if alpha >= 0 or row["kind"] == "fact"]
            written = answers([row["question"] for row in asked], offsets.at(alpha), system)
            writer.writerows(
                [name, row["kind"], row["question"], row["answer"], answer.text, len(answer.ids)]
                for row, answer in zip(asked, written, strict=True)
            )
    print(*(f"KL at {a:+}: {workbench.kl(offsets.at(a)):.2f}" for a in (-1, 1)), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
