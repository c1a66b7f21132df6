from dataclasses import replace

import numpy as np
import pytest

from itiviz import ItivizError
from itiviz.core.stats import Estimate
from itiviz.probing.analysis import projections, summaries
from itiviz.probing.analysis.projections import project
from itiviz.probing.study.study import Head

HEAD = Head(1, 2)


def held_out(study, heads):
    x = np.concatenate([study.activations.read(*head)[0] for head in heads], axis=1)
    return x[~study.split.train]


def test_the_probe_plane_shows_held_out_rows_and_the_probes_own_boundary(tiny_study):
    plane = project(tiny_study, [HEAD])
    kept = ~tiny_study.split.train
    assert plane.rows == tuple(np.array(tiny_study.dataset.rows)[kept])
    right = (plane.points[:, 0] > plane.boundary) == tiny_study.dataset.labels[kept]
    on_test = right[tiny_study.split.test[kept]].mean()
    assert on_test == pytest.approx(tiny_study.test_accuracy[HEAD])
    np.testing.assert_allclose(plane.basis @ plane.basis.T, np.eye(2), atol=1e-5)


@pytest.mark.parametrize(("method", "heads"), [("probe", [HEAD]), ("pca", [HEAD, Head(0, 1)])])
def test_the_arrow_is_where_shifted_activations_would_land(method, heads, tiny_study):
    plane = project(tiny_study, heads, method)
    shift = np.random.default_rng(0).normal(size=tiny_study.array("weight").shape)
    x = held_out(tiny_study, heads)
    moved = (x + np.concatenate([shift[head] for head in heads])) @ plane.basis.T
    expected = (moved - x @ plane.basis.T)[0]
    np.testing.assert_allclose(plane.displacement(shift), expected, atol=1e-4)


def test_pca_keeps_the_largest_variances(tiny_study):
    heads = tiny_study.top_heads(3)
    largest = np.linalg.eigvalsh(np.cov(held_out(tiny_study, heads).T))[::-1][:2]
    points = project(tiny_study, heads, "pca").points
    np.testing.assert_allclose(points.var(axis=0, ddof=1), largest, rtol=1e-3)


def test_umap_keeps_neighbours_and_has_no_arrow(tiny_study):
    from sklearn.manifold import trustworthiness

    plane = project(tiny_study, [HEAD], "umap")
    assert trustworthiness(held_out(tiny_study, [HEAD]), plane.points) > 0.75
    assert plane.displacement(tiny_study.array("weight")) is None


def test_large_studies_are_sampled(tiny_study, monkeypatch):
    monkeypatch.setattr(projections, "MAX_POINTS", 10)
    assert project(tiny_study, [HEAD]).points.shape == (10, 2)


def test_theta_needs_one_head(tiny_study):
    with pytest.raises(ItivizError, match="one head"):
        project(tiny_study, tiny_study.top_heads(2))


def test_the_worst_examples_are_the_probes_errors_most_confident_first(tiny_study):
    examples = summaries.worst_examples(tiny_study, HEAD, count=1_000)
    on_test = sum(example["split"] == "test" for example in examples)
    assert on_test == round((1 - tiny_study.test_accuracy[HEAD]) * tiny_study.split.test.sum()) > 0
    assert all((e["p_true"] > 0.5) == (e["label"] == "false") for e in examples)
    margins = [abs(example["p_true"] - 0.5) for example in examples]
    assert margins == sorted(margins, reverse=True)


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(0.01, 0.2, "reads something"), (-0.01, 0.2, "does not show"), (-0.2, -0.01, "less well")],
)
def test_the_sentence_claims_only_what_the_interval_shows(
    low, high, words, tiny_study, monkeypatch
):
    lead = Estimate((low + high) / 2, low, high, 80)
    monkeypatch.setitem(tiny_study.estimates, "lead", lead)
    assert words in summaries.describe_best_head(tiny_study)
    tiny_study.estimates["lead"] = replace(lead, n=8)
    assert "more questions are needed" in summaries.describe_best_head(tiny_study)
