import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

import itiviz
from itiviz.core.progress import silent
from itiviz.probing.probes import joint
from itiviz.probing.probes.kernel import GAMMA, PENALTY, fit_kernel
from itiviz.probing.probes.linear import gather_heads, platt, sigmoid
from itiviz.probing.study.study import Head
from tests import tiny

ROWS, PLANTED = 1_200, (Head(1, 2), Head(2, 7))


def _planted(seed, strength):
    """Each of two heads in 4 × 10 separates the classes by 2 × strength."""
    rng = np.random.default_rng(seed)
    x, truth = rng.standard_normal((4, 10, ROWS, 6), dtype=np.float32), np.arange(ROWS) % 2 == 0
    for layer, head in PLANTED:
        x[layer, head, :, 0] += strength * np.where(truth, 1, -1)
    return x, truth


def _fit(x, truth):
    return joint.cross_validated(x.__getitem__, len(x), truth, np.arange(ROWS) // 2 % 5, silent)


def test_it_finds_planted_heads_and_is_calibrated_on_new_rows():
    probe, held_out = _fit(*_planted(0, 0.6))
    x, truth = _planted(1, 0.6)
    p = sigmoid(probe.logit(gather_heads(x.__getitem__, probe.heads)))
    assert set(probe.heads[:2]) == set(PLANTED)
    assert ((p > 0.5) == truth).mean() > 0.76  # One head alone allows 72.6%, and both 80.2%.
    assert ((held_out > 0.5) == truth).mean() == pytest.approx(
        ((p > 0.5) == truth).mean(), abs=0.04
    )
    for low in (0, 0.25, 0.5, 0.75):
        inside = (low <= p) & (p < low + 0.25)
        assert truth[inside].mean() == pytest.approx(p[inside].mean(), abs=0.08)


def test_without_a_signal_it_is_at_chance_and_says_so():
    _, held_out = _fit(*(planted := _planted(0, 0)))
    assert ((held_out > 0.5) == planted[1]).mean() < 0.55
    assert np.abs(held_out - 0.5).mean() < 0.05


def test_calibration_assumes_half_and_half_whatever_the_training_mix():
    truth = np.arange(20_000) % 10 > 0
    logits = np.random.default_rng(0).normal(np.where(truth, 1, -1), 1)
    assert platt(logits, truth) == pytest.approx((2, 0), abs=0.1)
    assert platt(-logits, truth) == (0, 0)


def test_the_kernel_probe_equals_scikit_learns_and_learns_what_no_line_can():
    x = np.random.default_rng(0).normal(5, 3, (400, 2, 1)).astype(np.float32)
    truth = (x[:, 0, 0] > 5) == (x[:, 1, 0] > 5)
    logit = fit_kernel(PLANTED, x[:300], truth[:300]).logit(x[300:])
    standard = StandardScaler().fit(x[:300, :, 0]).transform(x[:, :, 0])
    gram = rbf_kernel(standard, standard[:300], gamma=GAMMA / 2) + 1
    expected = KernelRidge(PENALTY, kernel="precomputed").fit(gram[:300], 2.0 * truth[:300] - 1)
    np.testing.assert_allclose(logit, expected.predict(gram[300:]), atol=1e-2)
    assert ((logit > 0) == truth[300:]).mean() > 0.85


def test_it_is_kept_and_spans_several_studies(premise_study, tiny_folder, tmp_path, monkeypatch):
    other = itiviz.build(tiny_folder, tiny.write_premises(tmp_path / "b.csv", range(100, 120)))
    assert not joint.is_fitted([premise_study, other])
    probe = joint.joint_probe([premise_study, other], silent)
    assert (len(probe.truth), probe.accuracy.n) == (160, 80)
    assert probe.accuracy.mean > 0.9
    monkeypatch.setattr(joint, "cross_validated", None)
    again = joint.joint_probe([premise_study, other], silent)
    assert np.array_equal(again.kernel.dual, probe.kernel.dual)
    assert not joint.is_fitted([premise_study])


def test_a_damaged_probe_is_fitted_again(premise_study):
    probe = joint.joint_probe([premise_study], silent)
    (premise_study.home / f"{probe.key}.safetensors").write_bytes(b"cut")
    assert joint.joint_probe([premise_study], silent).held_out == pytest.approx(
        probe.held_out, abs=1e-4
    )


def test_a_question_in_two_studies_is_held_out_from_both(tiny_folder, tmp_path):
    lines = [
        f"Why {a}?,Why {b}?\n" for a, b in np.random.default_rng(0).integers(10**8, size=(100, 2))
    ]
    studies = []
    for name, kept in (("a.csv", lines), ("b.csv", lines[10:])):
        (tmp_path / name).write_text("flawed,sound\n" + "".join(kept))
        studies.append(itiviz.build(tiny_folder, tmp_path / name))
    accuracy = joint.joint_probe(studies, silent).accuracy
    assert accuracy.n == 100
    assert accuracy.mean < 0.62
