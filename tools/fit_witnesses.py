"""Fit the combined method's weights on a training set, and write them into the package.

python tools/fit_witnesses.py train.csv summaries.jsonl

The heads' readings are cross-validated, so each comes from a probe that did not see its question.
"""

import json
import sys

from sklearn.linear_model import LogisticRegression

import itiviz
from itiviz.assumptions import combining
from itiviz.core.progress import silent
from itiviz.probing.joint import joint_probe

QUESTIONS = 400


def main(data, evidence):
    study = itiviz.build(None, data, kind="premise")
    held_out = zip(study.dataset.rows, joint_probe([study], silent).held_out, strict=True)
    p_false = {row.question: 1 - p_true for row, p_true in held_out}
    result = itiviz.benchmark(data, "atomic", evidence, limit=QUESTIONS)
    open_ones = [
        (combining.features(state, p_false[state.question]), label)
        for state, label in zip(result.breakdowns, result.labels, strict=True)
        if not combining.is_settled(state)
    ]
    features, labels = zip(*open_ones, strict=True)
    fit = LogisticRegression(fit_intercept=False).fit([list(f.values()) for f in features], labels)
    weights = dict(zip(features[0], fit.coef_[0].round(3).tolist(), strict=True))
    combining.WEIGHTS.write_text(json.dumps({"questions": len(labels), "weights": weights}) + "\n")
    print(weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
