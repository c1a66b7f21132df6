"""How far mixed precision moves a study's figures from float32's, beside their sampling noise."""

import os
from unittest.mock import patch

import numpy as np

import itiviz
from itiviz.models.mixed_precision import MIXED
from itiviz.steering.measures.strength import alpha_range

QUESTIONS, SCORED = 200, 32


def measure(bench, alphas=None):
    """Build the study, calibrate α, and sweep it at the default K."""
    study = itiviz.build(bench.default, bench.data, kind="contrast", limit=QUESTIONS)
    steering = itiviz.steer(study)
    alphas = alphas or [multiple * steering.alpha for multiple in (0.5, 1, 2)]
    grid = itiviz.Grid(alphas=alphas, ks=[steering.k])
    cells = itiviz.sweep(study, grid, itiviz.Protocol(questions=SCORED)).parts[0].cells
    best = max(cells, key=lambda cell: cell.steered["mc2"])
    print(f"  {study.precision}: best head {study.best_head}, {alpha_range(steering)}")
    print(f"    Of {len(study.dataset.rows)} rows. The highest MC2 is at α = {best.alpha}.")
    for cell in cells:
        print(f"    α = {cell.alpha}: MC2 {cell.change['mc2']}, KL {cell.change['kl']}")
    return study, steering, cells


def run(bench):
    study, steering, cells = measure(bench)
    if study.precision != MIXED:
        print("  This machine does not use mixed precision.")
        return {}
    with patch.dict(os.environ, ITIVIZ_PRECISION="float32"):
        exact_study, exact_steering, exact_cells = measure(bench, [cell.alpha for cell in cells])
    pairs = list(zip(cells, exact_cells, strict=True))
    gaps = 100 * np.abs(study.accuracy - exact_study.accuracy)
    best = exact_study.accuracy.max()
    standard_error = np.sqrt(best * (1 - best) / study.split.validation.sum())
    shared_heads = set(steering.heads) & set(exact_steering.heads)
    print(f"  {len(shared_heads)} of the top {steering.k} heads are the same.")
    return {
        "mixed_accuracy_mean_gap_points": float(gaps.mean()),
        "mixed_accuracy_worst_gap_points": float(gaps.max()),
        "mixed_accuracy_standard_error": float(100 * standard_error),
        "mixed_share_of_top_heads": len(shared_heads) / steering.k,
        "mixed_mc2_largest_gap_points": max(
            100 * abs(mixed.steered["mc2"] - exact.steered["mc2"]) for mixed, exact in pairs
        ),
        "mixed_kl_largest_gap": max(abs(mixed.kl - exact.kl) for mixed, exact in pairs),
        "mixed_default_alpha_ratio": steering.alpha / exact_steering.alpha,
    }
