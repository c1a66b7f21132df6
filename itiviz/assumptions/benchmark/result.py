"""What `itiviz.benchmark` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from itiviz.assumptions.benchmark.runs import Run
from itiviz.assumptions.benchmark.scores import scores
from itiviz.assumptions.breakdown import Breakdown


@dataclass(frozen=True, repr=False)
class BenchmarkResult:
    run: Run

    def __repr__(self) -> str:
        return f"<{self.run.title}: accuracy {self.accuracy:.1%} on {self.n} questions>"

    def scores(self, baseline: "BenchmarkResult | None" = None) -> dict[str, Any]:
        """Every figure, under the keys of `itiviz benchmark --json`."""
        return scores(self.run, baseline.run if baseline else None)

    @cached_property
    def _scores(self) -> dict[str, Any]:
        return self.scores()

    @property
    def n(self) -> int:
        return self.run.n

    @property
    def accuracy(self) -> float:
        return float(self._scores["accuracy"])

    @property
    def macro_f1(self) -> float:
        return float(self._scores["macro_f1"])

    @property
    def false_alarm_rate(self) -> float | None:
        rate: float | None = self._scores["false_alarm_rate"]
        return rate

    @property
    def labels(self) -> list[bool]:
        return [outcome.label for outcome in self.run.outcomes]

    @property
    def breakdowns(self) -> list[Breakdown]:
        return [outcome.breakdown for outcome in self.run.outcomes]
