"""Fit the one number of the combined method, and write it into the package.

python tools/fit_combined.py train.csv summaries.jsonl

That method multiplies the odds of a flaw, which a probe on attention heads gives, by a ratio where
only loosely related evidence supports the question. This finds the ratio with the lowest log loss.
The probe's scores are cross-validated, so each comes from a probe that did not see its question.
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
    """`data` is a set of labelled questions, and `evidence` the documents to search."""
    study = itiviz.build(None, data, kind="premise")
    held_out = zip(study.dataset.rows, joint_probe([study], silent).held_out, strict=True)
    p_false_by_question = {row.question: 1 - p_true for row, p_true in held_out}

    result = itiviz.benchmark(data, "atomic", evidence, limit=QUESTIONS)
    priors, labels = [], []
    for breakdown, label in zip(result.breakdowns, result.labels, strict=True):
        if breakdown.is_supported and not combined.is_settled(breakdown):
            priors.append(p_false_by_question[breakdown.question])
            labels.append(label)

    def loss(ratio):
        return log_loss(labels, [combined.bayes_update(prior, ratio) for prior in priors])

    ratio = round(minimize_scalar(loss, bounds=(0.01, 1)).x, 2)
    record = json.dumps({"questions": len(labels), "support_ratio": ratio})
    combined.WEIGHTS.write_text(record + "\n")
    print(record)


if __name__ == "__main__":
    main(*sys.argv[1:])
