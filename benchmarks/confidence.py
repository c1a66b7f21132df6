"""Score the confidence on public questions with short answers.

python benchmarks/confidence.py fitted FOLDER
python benchmarks/confidence.py built-in FOLDER [--model MODEL] [--questions N] [--alpha ALPHA]

FOLDER holds triviaqa.jsonl, sciq.jsonl and pararel.jsonl, with the keys `question` and `answer`.
`fitted` builds a study from all three. `built-in` tests the built-in confidence on the first two.
The graded answers are written to benchmarks/out.
"""

import argparse
from pathlib import Path

import numpy as np

import itiviz
from itiviz.cli import results
from itiviz.cli.output import progress_bar
from itiviz.data.files.writing import to_csv
from itiviz.steering.results.scorecard import Drafts

OUT = Path(__file__).with_name("out")
DEVELOPMENT = 450  # The method was developed on this many questions of each set.


def sample(folder, names, start, count):
    """Write `count` questions of each set to one file, from place `start` of a seeded order."""
    chosen = []
    for name in names:
        lines = (folder / f"{name}.jsonl").read_text(encoding="utf-8").split("\n")[:-1]
        order = np.random.default_rng(0).permutation(len(lines))
        chosen += [lines[index] + "\n" for index in order[start : start + count]]
    path = OUT / f"{'-'.join(names)}.jsonl"
    path.write_text("".join(chosen), encoding="utf-8")
    return str(path)


def report(card):
    print(*results.lines(card), sep="\n")
    print(card.separation)
    drafts = Drafts.of([question.draft for question in card.questions])
    for name in ("confidence", "token_confidence"):
        _, right, wrong = drafts.curve(getattr(drafts, name))
        keeps_enough = np.argmax(right >= 0.8 * right[-1])
        print(f"By {name}, keeping 80% of the right answers: {wrong[keeps_enough]:.1%} wrong.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["fitted", "built-in"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--questions", type=int)
    parser.add_argument("--alpha", type=float, default=1)
    options = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    with progress_bar() as progress:
        if options.which == "fitted":
            quiz = sample(options.folder, ["triviaqa", "sciq", "pararel"], DEVELOPMENT, 800)
            study = itiviz.build(options.model, quiz, progress=progress)
            print(study.id, study.best_head, study.estimates["test"], study.test_baselines)
            card = itiviz.evaluate(itiviz.steer(study, alpha=0), progress=progress)
        else:
            quiz = sample(options.folder, ["triviaqa", "sciq"], DEVELOPMENT + 800, 500)
            steering = itiviz.load_steering(model=options.model).at(options.alpha)
            protocol = itiviz.Protocol(on=quiz, questions=options.questions)
            card = itiviz.evaluate(steering, protocol, progress=progress)
    report(card)
    (OUT / f"confidence-{options.which}.csv").write_bytes(to_csv(card.tables()["answers"]))


if __name__ == "__main__":
    main()
