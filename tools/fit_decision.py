"""Fit the logistic regression that calls a statement true, false or not said by the evidence.

python -m tools.fit_decision

1. Read the example passages, each with its labelled claims.
2. Retrieve evidence for each claim as the checker would, and measure its features.
3. Report the cross-validated accuracy and calibration.
4. Fit on all claims, and write the weights into the package.

Model calls are cached, so a stopped run goes on where it was.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

import itiviz
from itiviz.assumptions.deciding.decision import EXAMPLES, LABELS, WEIGHTS
from itiviz.assumptions.deciding.signals import Signals
from itiviz.backend.checking import checker
from tools.library_check import share

# Real false assumptions are subtler than the written claims. This factor on their odds was chosen
# on (QA)²'s development rows and on the development and validation messages.
SUBTLETY = 3


class Claim(NamedTuple):
    title: str  # That of its passage.
    label: str
    text: str


class Passage(NamedTuple):
    title: str
    text: str
    claims: list[Claim]


def read_passages(file_name):
    """Each block of the file has a title line, the passage, and a "label: claim" line a claim."""
    passages = []
    for block in (EXAMPLES / file_name).read_text(encoding="utf-8").strip().split("\n\n"):
        title_line, text, *claim_lines = block.splitlines()
        title = title_line[2:]
        claims = []
        for line in claim_lines:
            label, claim = line.split(": ", 1)
            claims.append(Claim(title, label, claim))
        passages.append(Passage(title, text, claims))
    return passages


def searches():
    """Yield the passages of a collection, with the claims to look up in it."""
    articles = read_passages("encyclopedia.txt")
    yield articles, [claim for article in articles for claim in article.claims]
    for policy in read_passages("policies.txt"):
        yield [policy], policy.claims
    # Most searches of a real collection find only text about something else. So each half of the
    # articles is also searched for the true claims of the other half.
    for half in (0, 1):
        absent = [claim for article in articles[1 - half :: 2] for claim in article.claims]
        not_said = [claim._replace(label="silent") for claim in absent if claim.label == "true"]
        yield articles[half::2], not_said


def measure_claims():
    """Yield (features, label, title) for each claim that has any evidence."""
    for passages, claims in searches():
        with TemporaryDirectory() as folder:
            path = Path(folder, "passages.jsonl")
            rows = [json.dumps({"title": row.title, "text": row.text}) for row in passages]
            path.write_text("\n".join(rows), encoding="utf-8")
            prepared = checker(itiviz.Method(), path)
            for claim in claims:
                case = prepared.case(claim.text)
                matches = case.retrieval.relevant(claim.text, case.config.k)
                if matches:
                    features = Signals(claim.text, matches, case.validator).features()
                    yield features, claim.label, claim.title


def report(probabilities, y):
    """Print the accuracy, and how often a claim is false in each band of P(false)."""
    share("Right, cross-validated", probabilities.argmax(axis=1) == y)
    share("Right by one verdict for all", y == np.bincount(y).argmax())
    p_false = probabilities[:, LABELS.index("false")]
    is_false = y == LABELS.index("false")
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        in_band = (low <= p_false) & (p_false < low + 0.2)
        share(f"False, at a mean P of {p_false[in_band].mean():.2f}", is_false[in_band])


def main():
    features, labels, titles = zip(*measure_claims(), strict=True)
    scaler = StandardScaler()
    model = LogisticRegression(C=0.3)
    x = scaler.fit_transform([list(row.values()) for row in features])
    y = np.array([LABELS.index(label) for label in labels])
    held_out = cross_val_predict(
        model, x, y, groups=titles, cv=GroupKFold(), method="predict_proba"
    )
    report(held_out, y)

    # The scaling is folded into the weights, so that the checker can use the raw features.
    weights = model.fit(x, y).coef_ / scaler.scale_
    bias = model.intercept_ - weights @ scaler.mean_
    bias[LABELS.index("false")] += np.log(SUBTLETY)
    by_name = {"bias": bias, **dict(zip(features[0], weights.T, strict=True))}
    save_file({name: np.array(row, dtype=np.float32) for name, row in by_name.items()}, WEIGHTS)


if __name__ == "__main__":
    main()
