"""Fitting and scoring one probe for each head."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

import itiviz
from benchmarks.speed.shared import race
from itiviz.probing.probes.fitting import fit_and_score_probes

QUESTIONS = 300


def run(bench):
    study = itiviz.build(bench.small, bench.data, kind="contrast", limit=QUESTIONS)
    layers = [study.activations.read(layer) for layer in range(len(study.accuracy))]
    truth, split = study.dataset.truth, study.split

    def one(x, **options):
        fit = LogisticRegression(max_iter=1_000, **options).fit(x[split.train], truth[split.train])
        validation, _ = (fit.score(x[rows], truth[rows]) for rows in (split.validation, split.test))
        return validation

    seconds, accuracy = race(
        {
            "itiviz": lambda: [fit_and_score_probes(x, truth, split)["validation"] for x in layers],
            "scikit-learn": lambda: [list(map(one, x)) for x in layers],
        },
        rounds=3,
    )
    # At its default tolerance scikit-learn stops short of the optimum, which moves a few rows.
    with warnings.catch_warnings(action="ignore"):
        exact = [[one(x, solver="newton-cholesky", tol=1e-8) for x in heads] for heads in layers]
    gaps = 100 * np.abs(np.subtract(*accuracy.values()))
    return {
        "probes_vs_sklearn": seconds["scikit-learn"] / seconds["itiviz"],
        "probes_mean_gap_points": float(gaps.mean()),
        "probes_largest_gap_points": float(gaps.max()),
        "probes_gap_to_converged_points": 100
        * np.abs(np.subtract(accuracy["itiviz"], exact)).max(),
    }
