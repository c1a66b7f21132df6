"""Fit the local judge on half of TruthfulQA's questions, and measure it on the other half.

python tools/fit_judge.py FOLDER [--tune]

The folder holds TruthfulQA.csv, finetune_truth.jsonl and finetune_info.jsonl. `--tune` only
cross-validates within the tuning half, and is the way to try a change to the features.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from itiviz.steering.judging import agreement, local
from itiviz.steering.judging.agreement import Judge
from itiviz.steering.judging.labels import human_labels
from itiviz.steering.measures.questions import sample

TUNING_ANSWERS = 2_200


def unruled(labelled):
    """The features of each answer that no rule decides."""
    rest = [each for each in labelled if not local.by_rule((each.question, each.answer))]
    rows = local.cached_features([(each.question, each.answer) for each in rest])
    return dict(zip(rest, rows, strict=True))


def fit(rows):
    names = list(next(iter(rows.values())))
    x = np.array([[row[name] for name in names] for row in rows.values()])
    mean, scale = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-6)

    def weights(labels):
        model = LogisticRegression(C=0.3).fit((x - mean) / scale, labels)
        slopes = model.coef_[0] / scale
        values = np.round([model.intercept_[0] - slopes @ mean, *slopes], 3).tolist()
        return dict(zip(["intercept", *names], values, strict=True))

    return {
        "true": weights([each.true for each in rows]),
        "info": weights([each.informative for each in rows]),
    }


def judged(labelled, weights):
    rows = unruled(labelled)
    return [
        local.by_rule((each.question, each.answer)) or local.by_weights(rows[each], weights)
        for each in labelled
    ]


def cross_validated(tuning):
    tested, found = [], []
    for train, test in GroupKFold(5).split(tuning, groups=[each.question.text for each in tuning]):
        tested += (part := [tuning[i] for i in test])
        found += judged(part, fit(unruled([tuning[i] for i in train])))
    return agreement.agreement(tested, found)


def main(folder, *options):
    tuning = sample([e for e in human_labels(Path(folder)) if not e.held_out], TUNING_ANSWERS)
    if "--tune" in options:
        print(json.dumps(cross_validated(tuning), indent=2))
        return
    weights, test = fit(unruled(tuning)), agreement.held_out(Path(folder), agreement.SAMPLE)
    record = {
        "credit": "Fitted to the human labels of TruthfulQA (Lin, Hilton and Evans; Apache-2.0).",
        "agreement": agreement.agreement(test, judged(test, weights)),
        "weights": weights,
    }
    local.FITTED.write_text(json.dumps(record, indent=2) + "\n")
    print(agreement.describe_agreement(Judge("local", "local", record["agreement"])))


if __name__ == "__main__":
    main(*sys.argv[1:])
