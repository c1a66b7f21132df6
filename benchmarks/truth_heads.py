"""What the truth heads make of labelled statements, read as assumptions are.

python benchmarks/truth_heads.py statements.csv LIMIT SEED
"""

import sys
from collections import Counter

import numpy as np

import itiviz
from itiviz.assumptions.breakdown import Assumption
from itiviz.backend import checking
from itiviz.core.stats import auroc
from itiviz.models.formats import statement_text


def main(path, limit, seed):
    dataset = itiviz.read_data(path, limit=int(limit), seed=int(seed))
    case = checking.checker(itiviz.Method(witnesses=True), "none").case("Why?")
    texts = [statement_text(row.answer) for row in dataset.rows]
    p_false = np.array([case.readers.truth.p_false(case.caller, text) for text in texts])
    print(f"AUROC {auroc(p_false, ~dataset.truth, dataset.units).as_fraction}")
    for name, rows in (("True", dataset.truth), ("False", ~dataset.truth)):
        leanings = Counter(Assumption("", heads_p_false=p).heads_verdict for p in p_false[rows])
        print(f"{name} statements, {rows.sum()}: {dict(leanings)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
