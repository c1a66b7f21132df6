"""Fit how much loose support counts against the heads, and write that into the package.

python tools/fit_combined.py train.csv summaries.jsonl

The heads' readings are cross-validated, so each comes from a probe that did not see its question.
"""

import json
import sys

from scipy.optimize import minimize_scalar
from sklearn.metrics import log_loss

import itiviz
from itiviz.assumptions.methods import combined
from itiviz.core.progress import silent
from itiviz.probing.probes.joint import joint_probe

QUESTIONS = 400


def main(data, evidence):
    study = itiviz.build(None, data, kind="premise")
    held_out = zip(study.dataset.rows, joint_probe([study], silent).held_out, strict=True)
    p_false = {row.question: 1 - p_true for row, p_true in held_out}
    result = itiviz.benchmark(data, "atomic", evidence, limit=QUESTIONS)
    loose = [
        (p_false[state.question], label)
        for state, label in zip(result.breakdowns, result.labels, strict=True)
        if state.is_supported and not combined.is_settled(state)
    ]

    def loss(ratio):
        weighed = [combined.bayes_update(p, ratio) for p, _ in loose]
        return log_loss([label for _, label in loose], weighed)

    ratio = round(minimize_scalar(loss, bounds=(0.01, 1)).x, 2)
    record = json.dumps({"questions": len(loose), "support_ratio": ratio})
    combined.WEIGHTS.write_text(record + "\n")
    print(record)


if __name__ == "__main__":
    main(*sys.argv[1:])
