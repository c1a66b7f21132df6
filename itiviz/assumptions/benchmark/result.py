"""What `itiviz.benchmark` returns: how well one checking method found false assumptions."""

from typing import Any

from itiviz.assumptions.benchmark.runs import Run
from itiviz.assumptions.benchmark.scores import scores


class BenchmarkResult:
    """The results of one method on questions that are labelled as flawed or sound.

    A flawed question has a false assumption, and a sound one has none.

    Attributes:
        run: The saved record of this benchmark, with its settings and each question's outcome.
        n: The number of questions.
        accuracy: The share of questions that were judged rightly.
        macro_f1: The mean of the F1 on flawed and on sound questions.
        false_alarm_rate: The share of sound questions that were called flawed, or None if none is
            sound.
        labels: For each question, whether it really has a false assumption.
        breakdowns: For each question, the assumptions that the method found, each with its evidence
            and its verdict: true, false or unverified.
    """

    def __init__(self, run: Run) -> None:
        figures = scores(run)
        self.run = run
        self.n = run.n
        self.accuracy: float = figures["accuracy"]
        self.macro_f1: float = figures["macro_f1"]
        self.false_alarm_rate: float | None = figures["false_alarm_rate"]
        self.labels = [outcome.label for outcome in run.outcomes]
        self.breakdowns = [outcome.breakdown for outcome in run.outcomes]

    def __repr__(self) -> str:
        return f"<{self.run.title}: accuracy {self.accuracy:.1%} on {self.n} questions>"

    def scores(self, baseline: "BenchmarkResult | None" = None) -> dict[str, Any]:
        """Return every figure, under the keys of `itiviz benchmark --json`.

        McNemar's test is against `baseline`, which must have had the same questions. Without one,
        it is against always guessing the commoner label.
        """
        return scores(self.run, baseline.run if baseline else None)
