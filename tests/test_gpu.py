"""Tiny models on CUDA, beside the CPU. Nothing is downloaded. Run with `make test-gpu`."""

import numpy as np
import pytest
import torch

import itiviz
from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.texts import Decoding
from itiviz.models.handles import Handle
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from itiviz.models.pool import pool
from itiviz.probing.probes.fitting import Targets, fit_layer
from tests import tiny
from tests.models import reference

pytestmark = pytest.mark.gpu

TEXTS = [f"Q: What is {n}? A: It is {n * n}." for n in range(40)]


def _heads(model):
    return np.concatenate(list(model.head_activations(list(map(model.encode, TEXTS)))))


def _assert_near(found, expected):
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_half_precision_on_the_card_agrees_with_the_cpu(family, tmp_path, monkeypatch):
    ref = resolve(str(tiny.save(tmp_path / family, family)))
    expected = _heads(load_causal(ref))
    monkeypatch.setenv("ITIVIZ_DEVICE", "cuda")
    model = load_causal(ref)
    assert {(p.device.type, p.element_size()) for p in model.module.parameters()} == {("cuda", 2)}
    _assert_near(_heads(model), expected)


def test_a_model_spans_the_card_and_the_cpu(tmp_path, monkeypatch):
    ref = resolve(str(tiny.save(tmp_path / "model", num_hidden_layers=6)))
    expected = _heads(load_causal(ref))
    monkeypatch.setenv("ITIVIZ_DEVICE", "cuda")
    monkeypatch.setenv("ITIVIZ_MAX_MEMORY", "0=80KB,cpu=1GB")
    model = load_causal(ref)
    assert set(model.module.hf_device_map.values()) == {0, "cpu"}
    _assert_near(_heads(model), expected)


def test_probes_fitted_on_the_card_equal_the_cpus(tiny_study, monkeypatch):
    truth = tiny_study.dataset.truth
    targets, x = Targets(truth, truth, tiny_study.split), tiny_study.activations.read(1)
    monkeypatch.setenv("ITIVIZ_DEVICE", "cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    fitted = fit_layer(x, targets, np.random.default_rng(0))
    assert torch.cuda.max_memory_allocated() > before
    np.testing.assert_allclose(fitted["weight"], tiny_study.array("weight")[1], atol=1e-2)


def test_a_study_is_built_steered_swept_and_unloaded(contrast_csv, tmp_path, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEVICE", "cuda")
    study = itiviz.build(tiny.save(tmp_path / "model"), contrast_csv)
    answers = itiviz.ask("Why?", itiviz.steer(study, alpha=20), max_tokens=8)
    assert answers.baseline != answers.steered
    cells = itiviz.sweep(study, itiviz.Grid(alphas=(1, 4), ks=(4,)))["parts"][0]["cells"]
    assert 0 < cells[0]["kl"] < cells[1]["kl"]
    held = torch.cuda.memory_allocated()
    pool.unload(Handle("causal", study.model))
    assert torch.cuda.memory_allocated() < held


@pytest.mark.parametrize("limits", ["", "0=80KB,1=1GB,cpu=1GB"])
def test_scores_and_batched_answers_need_no_single_card(limits, tmp_path, monkeypatch):
    """With one card, the second case spans it and the CPU."""
    ref = resolve(str(tiny.save(tmp_path / "model", num_hidden_layers=6)))
    on_cpu = load_causal(ref)
    sequences, shift = list(map(on_cpu.encode, TEXTS)), reference.random_shift(on_cpu)
    monkeypatch.setenv("ITIVIZ_DEVICE", "cuda")
    cards = torch.cuda.device_count()
    monkeypatch.setenv("ITIVIZ_MAX_MEMORY", limits if cards > 1 else limits.replace("1=1GB,", ""))
    model = load_causal(ref)
    assert model.shares_prefixes(1)
    for each in (None, shift):
        found, expected = (list(m.answer_scores(sequences, each)) for m in (model, on_cpu))
        _assert_near(np.array(found), np.array(expected))
    prompts = [sequence.ids for sequence in sequences]
    assert len(answer_all(model, prompts, Decoding(prompt="qa", max_tokens=8), shift)) == len(TEXTS)
