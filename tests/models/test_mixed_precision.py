"""Mixed precision is turned on here whatever the CPU, where it may take its plain path."""

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

import itiviz
from itiviz.models import mixed_precision
from itiviz.models.causal.fast import bfloat16, half_weights, packing, stacked_attention
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.handles import Handle
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from itiviz.models.mixed_precision import MIXED
from itiviz.models.pool import pool
from itiviz.steering.measures.measurements import scoring_model, without_mixed_precision
from tests import tiny
from tests.models import reference

GRID = itiviz.Grid(alphas=[2], ks=[2])
PROTOCOL = itiviz.Protocol(questions=4)
needs_fast_layers = pytest.mark.skipif(
    not half_weights.available(torch.device("cpu")), reason="Only x86 has the fast layers."
)


@pytest.fixture
def set_cpu(monkeypatch):
    def set_cpu(*, has_bfloat16):
        monkeypatch.setattr("itiviz.models.device.cpu_has_bfloat16", lambda: has_bfloat16)

    set_cpu(has_bfloat16=True)
    return set_cpu


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("published-in-bfloat16"), dtype=torch.bfloat16)


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_the_kernel_and_the_plain_path_agree_with_float32(monkeypatch):
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(48, 20).requires_grad_(False), torch.randn(2, 7, 48)
    monkeypatch.setattr(bfloat16, "_LOGITS_AT_ONCE", 100)
    layers = [bfloat16.BFloat16Linear(layer), bfloat16.BFloat16Head(layer)]
    monkeypatch.setattr(bfloat16, "cpu_has_bfloat16", lambda: False)
    for converted in (*layers, bfloat16.BFloat16Linear(layer)):
        torch.testing.assert_close(converted(x), layer(x), atol=0.02, rtol=0)


def test_stacked_blocks_agree_with_one_attention_call(monkeypatch):
    torch.manual_seed(0)
    texts = [Tokens((1, n % 3, *[n] * length), 1) for n, length in enumerate((50, 3, 9, 20, 1))]
    mask = packing.prefix_tree(texts, torch.float32).inputs["attention_mask"][:, :, 5:]
    query = torch.randn(1, 6, mask.shape[2], 8)
    key, value = torch.randn(2, 1, 2, mask.shape[3], 8)
    found = stacked_attention.attend(query, key, value, stacked_attention.stack_blocks(mask))
    expected = scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)
    torch.testing.assert_close(found, expected.transpose(1, 2), atol=0.04, rtol=0)
    monkeypatch.setattr(stacked_attention, "_MAX_SCORES", 1_000)
    assert stacked_attention.stack_blocks(mask) is None


@needs_fast_layers
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_second_copy_is_close_to_the_first(family, tmp_path):
    ref = resolve(str(tiny.save(tmp_path, family, dtype=torch.bfloat16)))
    mixed, exact = load_causal(ref, mixed=True), load_causal(ref)
    assert (mixed.padding_notice == "") == (exact.padding_notice == "")
    texts = [exact.encode_choice(f"Is {n} odd?", answer) for n in (3, 4) for answer in "YN"]
    shift = reference.random_shift(exact)

    def outputs(model):
        heads = np.concatenate(list(model.head_activations(texts)))
        log_probs = torch.cat(list(model.answer_log_probs(texts, shift)))
        return heads, (log_probs - log_probs.mean(dim=1, keepdim=True)).numpy()

    for found, expected in zip(outputs(mixed), outputs(exact), strict=True):
        assert relative_error(found, expected) < 0.05
    assert bfloat16.is_converted(mixed.module)
    assert list(mixed.answer_scores([Tokens((5, 6), answer_start=2)])) == [0]


@pytest.mark.usefixtures("set_cpu")
def test_only_a_small_bfloat16_model_on_a_contrast_set_is_mixed(
    folder, tiny_folder, contrast_csv, premise_csv, monkeypatch
):
    assert itiviz.build(folder, contrast_csv).precision == MIXED
    assert itiviz.build(folder, premise_csv).precision == "float32"
    assert not mixed_precision.suits(resolve(str(tiny_folder)))
    monkeypatch.setattr(mixed_precision, "_MAX_LAYER_WEIGHTS", 100)
    assert not mixed_precision.suits(resolve(str(folder)))


@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_a_study_is_found_on_the_other_kind_of_cpu(
    has_bfloat16, set_cpu, folder, contrast_csv, no_models
):
    set_cpu(has_bfloat16=has_bfloat16)
    study = itiviz.build(folder, contrast_csv)
    assert (study.precision == MIXED) == has_bfloat16
    set_cpu(has_bfloat16=not has_bfloat16)
    no_models()
    assert itiviz.build(folder, contrast_csv).id == study.id


@needs_fast_layers
def test_a_study_is_scored_in_its_own_precision(set_cpu, folder, contrast_csv, monkeypatch):
    mixed = itiviz.build(folder, contrast_csv)
    with monkeypatch.context() as patch:
        patch.setenv("ITIVIZ_PRECISION", "float32")
        exact = itiviz.build(folder, contrast_csv)
    steering = itiviz.steer(mixed, alpha=2, heads=2)
    first_copy = pool.causal(mixed.model)
    assert bfloat16.is_converted(scoring_model(steering).module)
    assert not bfloat16.is_converted(first_copy.module)
    assert scoring_model(without_mixed_precision(steering)) is first_copy
    assert scoring_model(itiviz.steer(exact, alpha=2, heads=2)) is first_copy

    [cell] = itiviz.sweep(mixed, GRID, PROTOCOL).parts[0].cells
    set_cpu(has_bfloat16=False)  # The sweep is measured anew, and shares no figure with that one.
    [again] = itiviz.sweep(mixed, GRID, PROTOCOL).parts[0].cells
    assert again.baseline["ce"] != cell.baseline["ce"]
    assert again.kl == pytest.approx(cell.kl, rel=0.1)


def test_loading_another_model_drops_the_second_copy(folder, tmp_path):
    ref = resolve(str(folder))
    pool.unload(Handle("causal", ref))
    pool.in_precision(ref, MIXED)
    pool.causal(ref)
    assert Handle("mixed", ref) in [model.handle for model in pool.loaded()]
    pool.causal(resolve(str(tiny.save(tmp_path))))
    assert Handle("mixed", ref) not in [model.handle for model in pool.loaded()]
