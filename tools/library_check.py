"""Try the checker on labelled questions with the library as evidence. Not a benchmark.

python tools/library_check.py tools/questions/library-test.csv
"""

import csv
import sys
from pathlib import Path

from scipy.stats import binomtest

import itiviz


def share(name, hits):
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    print(f"{name}: {sum(hits)} of {len(hits)} (95% interval {low:.0%} to {high:.0%})")


def main(path):
    rows = list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))
    results = []
    for row in rows:
        breakdown = itiviz.check(row["question"], "library")
        flawed, flagged = row["label"] == "1", breakdown.has_false_assumption
        results.append((flawed, flagged))
        print("right" if flagged == flawed else "WRONG", row["question"])
        for assumption in breakdown.assumptions:
            print(f"    {assumption.verdict:10} {assumption.text}")
        print(f"    {breakdown.answer}", flush=True)
    share("Right", [flawed == flagged for flawed, flagged in results])
    share("False assumptions caught", [flagged for flawed, flagged in results if flawed])
    share("False alarms", [flagged for flawed, flagged in results if not flawed])
    share("Right by never flagging", [not flawed for flawed, _ in results])


if __name__ == "__main__":
    main(sys.argv[1])
