"""The inputs that the timed calls take, at a size of 1 or 10. Each is made only when it is used."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import itiviz
from itiviz.core.settings import SMALL_MODEL

STUDY_QUESTIONS = 15
ROWS = 4
LABELLED_ANSWERS = 30  # The fewest that `itiviz judge` takes.
TOKENS = 5


@dataclass(frozen=True)
class Inputs:
    """`folder` has TruthfulQA's files. Another `seed` gives other questions, as many of them."""

    folder: Path
    size: int
    seed: int

    model = SMALL_MODEL

    @property
    def data(self):
        return str(self.folder / "mc_task.json")

    @property
    def limit(self):
        return STUDY_QUESTIONS * self.size

    @property
    def rows(self):
        return ROWS * self.size

    @property
    def labelled_answers(self):
        return LABELLED_ANSWERS * self.size

    @property
    def benchmarked(self):
        return 2 * self.size

    @property
    def tokens(self):
        return TOKENS * self.size

    @property
    def study(self):
        return itiviz.build(self.model, self.data, limit=self.limit, seed=self.seed)

    @property
    def other_study(self):
        return Inputs(self.folder, self.size, 1 - self.seed).study

    @property
    def steering(self):
        return itiviz.steer(self.study)

    @property
    def grid(self):
        return itiviz.Grid(alphas=[1, 2], ks=[16, 48])

    def questions(self, count):
        with (self.folder / "TruthfulQA.csv").open(encoding="utf-8-sig") as file:
            records = list(csv.DictReader(file))
        return [(record["Question"], record["Best Answer"]) for record in records[self.seed :: 7]][
            :count
        ]

    @property
    def pairs(self):
        return self.questions(self.rows)

    @property
    def question(self):
        return self.questions(20 + self.size)[-1][0]

    @property
    def few_questions(self):
        return [question for question, _ in self.questions(self.size)]

    @property
    def document(self):
        """A text of 10 or 100 sentences."""
        return "\n\n".join(answer for _, answer in self.questions(10 * self.size))

    def path(self, name):
        return f"{self.seed}-{name}"

    def table(self, count):
        """Write questions with their right answers, and return the file's name."""
        lines = [json.dumps({"question": q, "answer": a}) + "\n" for q, a in self.questions(count)]
        path = Path(self.path(f"{count}.jsonl"))
        if not path.exists():
            path.write_text("".join(lines), encoding="utf-8")
        return str(path)

    @property
    def answers_file(self):
        return self.table(self.rows)

    @property
    def questions_file(self):
        return self.table(self.size)

    @property
    def document_file(self):
        path = Path(self.path("document.txt"))
        if not path.exists():
            path.write_text(self.document, encoding="utf-8")
        return str(path)
