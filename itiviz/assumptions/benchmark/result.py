"""What `itiviz.benchmark` returns."""

from typing import Any

from itiviz.assumptions.benchmark.runs import Run
from itiviz.assumptions.benchmark.scores import scores


class BenchmarkResult:
    def __init__(self, run: Run) -> None:
        self.run, self.n, figures = run, run.n, scores(run)
        self.accuracy: float = figures["accuracy"]
        self.macro_f1: float = figures["macro_f1"]
        self.false_alarm_rate: float | None = figures["false_alarm_rate"]
        self.labels = [outcome.label for outcome in run.outcomes]
        self.breakdowns = [outcome.breakdown for outcome in run.outcomes]

    def __repr__(self) -> str:
        return f"<{self.run.title}: accuracy {self.accuracy:.1%} on {self.n} questions>"

    def scores(self, baseline: "BenchmarkResult | None" = None) -> dict[str, Any]:
        """Every figure, under the keys of `itiviz benchmark --json`."""
        return scores(self.run, baseline.run if baseline else None)
