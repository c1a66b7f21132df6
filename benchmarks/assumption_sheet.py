"""The default's assumptions for a seeded sample, as JSON Lines for a reader to label.

python benchmarks/assumption_sheet.py 100 test.csv
python benchmarks/assumption_sheet.py 50 questions.txt presuppositions.txt

The second form reads line-aligned files. `insisted` is what --implicit adds.
"""

import json
import sys
from pathlib import Path

import numpy as np

from itiviz.assumptions.benchmark.running import draw
from itiviz.assumptions.decomposing.decomposer import TUNED, Decomposer
from itiviz.models.clients.calls import Caller


def sample(limit, files):
    """(question, its annotated false assumption)."""
    if len(files) == 1:
        return [(r.question, r.annotation.flaw) for r in draw(files[0], limit, 0).dataset.rows]
    pairs = list(
        zip(*(Path(f).read_text(encoding="utf-8").splitlines() for f in files), strict=True)
    )
    return [pairs[i] for i in np.random.default_rng(0).permutation(len(pairs))[:limit]]


def main(limit, *files):
    for question, flaw in sample(int(limit), files):
        decomposer = Decomposer(TUNED, Caller())
        lines = list(decomposer.decompose(question))
        row = {"question": question, "annotated": flaw, "lines": [each._asdict() for each in lines]}
        with_implicit = list(decomposer.decompose(question, force_implicit=True))
        row["insisted"] = [line.text for line in with_implicit[len(lines) :]]
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
