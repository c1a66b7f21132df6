"""Fit the decision that joins the verifier's two readings, and write it into the package.

python -m tools.verifier.fit_decision PUBLIC_DATA

It checks each validation message as a user's would be, and fits a logistic regression on whether it
is flawed. Model calls are cached, so a stopped run goes on where it was.
"""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import itiviz
from itiviz.assumptions.breakdown import Assumption
from itiviz.assumptions.deciding import decision
from itiviz.assumptions.decomposing.tuned import decompose_ahead
from itiviz.assumptions.pipeline import final_breakdown, prepare, stream_verdicts
from itiviz.models.clients.calls import Caller
from tools.library_check import share
from tools.verifier.sources import all_messages

VALIDATION_MESSAGES = 320


def cases_of(pairs):
    """Yield a case for each (message, sources). The sources are public, so calls are cached."""
    decompose_ahead(Caller(), [message.text for message, _ in pairs])
    for message, sources in pairs:
        yield prepare(itiviz.Method(), replace(sources, are_private=False)).case(message.text)


def validation_messages(public_data):
    """Return a seeded sample of the held-out messages, each with its sources."""
    held_out = [sourced for sourced in all_messages(public_data) if sourced.is_validation]
    sample = random.Random(0).sample(held_out, VALIDATION_MESSAGES)
    return [(sourced.message, sourced.sources) for sourced in sample]


def features_of(case):
    """Return the decision's inputs, or None if no evidence was found."""
    breakdown = final_breakdown(stream_verdicts(case))
    reading = case.read_question(breakdown)
    if reading is None:
        return None
    # The decision has changed the assumptions' probabilities, so they are judged again.
    listed = [each for each in breakdown.assumed if not each.whole]
    judged = tuple(case.validate(Assumption(each.text)) for each in listed)
    return decision.features(replace(breakdown, assumptions=judged, fell_back=False), reading)


def main(public_data):
    rows = []
    labels = []
    pairs = validation_messages(public_data)
    for (message, _), case in zip(pairs, cases_of(pairs), strict=True):
        features = features_of(case)
        if features is not None:
            rows.append(features)
            labels.append(message.label == "contradicted")
    x, is_flawed = np.array(rows), np.array(labels)

    regression = LogisticRegression(fit_intercept=False, C=10)  # The first feature is the bias.
    held_out = cross_val_predict(regression, x, is_flawed, method="predict_proba")[:, 1]
    for name, scores in (("message", x[:, 1]), ("assumptions", x[:, 2]), ("two", held_out)):
        print(f"AUROC of the {name}: {roc_auc_score(is_flawed, scores):.3f}")
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        in_band = (low < held_out) & (held_out <= high)
        share(f"Flawed, at a mean P of {held_out[in_band].mean():.2f}", is_flawed[in_band])

    weights = regression.fit(x, is_flawed).coef_[0].round(3).tolist()
    by_name = dict(zip(decision.FEATURES, weights, strict=True))
    decision.WEIGHTS.write_text(json.dumps(by_name) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
