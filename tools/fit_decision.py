"""Fit the decision between true, false and not said, and write it into the package.

python -m tools.fit_decision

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


class Block(NamedTuple):
    title: str
    text: str
    claims: list[list[str]]


def blocks(name):
    parts = (EXAMPLES / name).read_text(encoding="utf-8").strip().split("\n\n")
    rows = (part.splitlines() for part in parts)
    return [Block(t[2:], text, [c.split(": ", 1) for c in claims]) for t, text, *claims in rows]


def searches():
    """(the blocks that are searched, the labelled claims with their blocks' titles)."""
    articles = blocks("encyclopedia.txt")
    yield articles, [(b.title, *claim) for b in articles for claim in b.claims]
    for policy in blocks("policies.txt"):
        yield [policy], [(policy.title, *claim) for claim in policy.claims]
    # Most searches of a real collection find only text about something else.
    for half in (0, 1):
        absent = articles[1 - half :: 2]
        true = [
            (b.title, "silent", text) for b in absent for said, text in b.claims if said == "true"
        ]
        yield articles[half::2], true


def readings():
    """(features, label, title) of each claim that has any evidence."""
    for searched, claims in searches():
        with TemporaryDirectory() as folder:
            rows = (json.dumps({"title": each.title, "text": each.text}) for each in searched)
            (path := Path(folder, "passages.jsonl")).write_text("\n".join(rows), encoding="utf-8")
            prepared = checker(itiviz.Method(), path)
            for title, label, text in claims:
                case = prepared.case(text)
                if matches := case.retrieval.relevant(text, case.config.k):
                    yield Signals(text, matches, case.validator).features(), label, title


def report(p, y):
    share("Right, cross-validated", p.argmax(axis=1) == y)
    share("Right by one verdict for all", y == np.bincount(y).argmax())
    false = p[:, LABELS.index("false")]
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        within = (low <= false) & (false < low + 0.2)
        share(
            f"False, at a mean P of {false[within].mean():.2f}", y[within] == LABELS.index("false")
        )


def main():
    features, labels, titles = zip(*readings(), strict=True)
    scaler, model = StandardScaler(), LogisticRegression(C=0.3)
    x = scaler.fit_transform([list(each.values()) for each in features])
    y = np.array([LABELS.index(label) for label in labels])
    report(
        cross_val_predict(model, x, y, groups=titles, cv=GroupKFold(), method="predict_proba"), y
    )
    weights = model.fit(x, y).coef_ / scaler.scale_
    named = {"bias": model.intercept_ - weights @ scaler.mean_}
    named["bias"][LABELS.index("false")] += np.log(SUBTLETY)
    named |= dict(zip(features[0], weights.T, strict=True))
    save_file({name: np.array(each, dtype=np.float32) for name, each in named.items()}, WEIGHTS)


if __name__ == "__main__":
    main()
