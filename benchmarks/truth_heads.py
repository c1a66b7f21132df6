"""What the truth heads make of labelled statements, read as assumptions are.

python benchmarks/truth_heads.py statements.csv LIMIT SEED
"""

import sys
from collections import Counter

import numpy as np

import itiviz
from itiviz.backend import checking
from itiviz.core.stats import auroc


def main(path, limit, seed):
    dataset = itiviz.read_data(path, limit=int(limit), seed=int(seed))
    case = checking.checker(itiviz.Method(witnesses=True), "none").case("Why?")
    read = [case.probes.truth.score_statement(case.caller, row.answer) for row in dataset.rows]
    p_false, leanings = map(np.array, zip(*read, strict=True))
    print(f"AUROC {auroc(p_false, ~dataset.truth, dataset.units).as_fraction}")
    for name, rows in (("True", dataset.truth), ("False", ~dataset.truth)):
        print(f"{name} statements, {rows.sum()}: {dict(Counter(leanings[rows].tolist()))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
