import copy

import numpy as np
import pytest
import torch

from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.fast import fused_layers
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Decoding
from tests import tiny
from tests.models import reference

YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 10_000.0}
KINDS = [
    ("llama", {"rms_norm_eps": 0.05}),
    ("llama", {"num_key_value_heads": 4, "attention_bias": True, "mlp_bias": True}),
    ("llama", {"rope_parameters": YARN}),
    ("mistral", {}),
    ("qwen2", {}),
]


def is_lean(module):
    return any(isinstance(each, fused_layers.FusedLayer) for each in module.modules())


@pytest.fixture(scope="module", params=KINDS)
def models(request):
    """The lean and the plain one. Biases and norms start at 0 and 1, which hide mistakes."""
    family, options = request.param
    plain, rng = tiny.module(family, **options), torch.Generator().manual_seed(0)
    for parameter in plain.parameters():
        parameter.data += 0.3 * torch.randn(parameter.shape, generator=rng) * (parameter.ndim == 1)
    fused_layers.install(fast := copy.deepcopy(plain))
    assert is_lean(fast)
    return CausalModel(fast, tiny.tokenizer()), CausalModel(plain, tiny.tokenizer())


@pytest.mark.parametrize("length", [tiny.WINDOW - 1, 90])
def test_reading_and_scoring_equal_the_plain_layers(length, models):
    fast, plain = models
    sequences = [Tokens((1, 10, 11, *range(n, n + length - 3)), 3) for n in (20, 30, 40)]
    shift = reference.random_shift(plain)
    assert fast.shares_prefixes(1)
    heads = np.concatenate(list(fast.head_activations(sequences)))
    for each, read, scores in zip(
        sequences, heads, fast.answer_log_probs(sequences, shift), strict=True
    ):
        reference.assert_close(read, reference.run(plain.module, each.ids)[1])
        reference.assert_close(scores, reference.answer_log_probs(plain.module, each, shift))


def test_decoding_rows_from_a_kept_prompt_equals_the_plain_layers(models):
    def logits(model):
        model.prefill((5, 6, 7))
        (cache := model.prefill((5, 6, 8, 9, 10))).batch_repeat_interleave(2)
        shifts = model.shifts_on_device([reference.random_shift(model, n) for n in (0, 1)])
        steps = (torch.tensor([[n], [n + 30]]) for n in range(20, 20 + tiny.WINDOW))
        return torch.stack([model.step(ids, cache, shifts)[0] for ids in steps])

    reference.assert_close(*map(logits, models))


def test_padded_answers_equal_the_plain_layers(models):
    prompts, shift = [(1, 5, 6, 7), (1, 8), (1, 9, 10)], reference.random_shift(models[0])
    fast, plain = (answer_all(model, prompts, Decoding(max_tokens=4), shift) for model in models)
    assert [answer.ids for answer in fast] == [answer.ids for answer in plain]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        *((family, {}) for family in ("qwen3", "gemma2", "phi3", "gpt2", "gpt_neox")),
        ("llama", {"hidden_act": "gelu"}),
        ("llama", {"attention": "eager"}),
    ],
)
def test_other_layers_are_left_alone(family, options):
    fused_layers.install(module := tiny.module(family, **options))
    assert not is_lean(module)


def test_layers_that_would_compute_something_else_are_not_installed(monkeypatch):
    monkeypatch.setattr(fused_layers, "silu", torch.cos)
    module, ids = tiny.module("llama"), torch.tensor([[5, 6, 7]])
    expected = module(ids).logits
    fused_layers.install(module)
    assert not is_lean(module)
    reference.assert_close(module(ids).logits, expected)
