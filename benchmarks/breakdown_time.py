"""Seconds to a breakdown's first assumption, to our answer, and to the unaided answer.

python benchmarks/breakdown_time.py development.csv pool.jsonl 30
"""

import os
import sys
import tempfile
import time

import numpy as np

import itiviz
from itiviz.assumptions.benchmark.running import draw
from itiviz.backend import checking


def timed(question, checker):
    start, seen = time.perf_counter(), {}
    for state in checking.stream_check(question, checker):
        for event, happened in (("first", state.assumptions), ("answer", state.unaided)):
            if happened:
                seen.setdefault(event, time.perf_counter() - start)
    total = time.perf_counter() - start
    print(f"{total:.1f} s {question}\n    {state.answer}\n    {state.unaided}", file=sys.stderr)
    return seen["first"], seen.get("answer", total), total


def main(data, evidence, limit):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ITIVIZ_CACHE"] = cache  # No call is cached.
        itiviz.check("Why do dolphins have gills?", "library")  # Loads the models.
        checker = checking.checker(itiviz.Method(), evidence)
        times = [timed(row.question, checker) for row in draw(data, int(limit), 0).dataset.rows]
    names = ("First assumption", "Our answer", "The unaided answer too")
    for name, seconds in zip(names, np.transpose(times), strict=True):
        print(f"{name}: median {np.median(seconds):.1f} s, longest {seconds.max():.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
