import numpy as np
import pytest
import torch

from itiviz.models.causal.attention_weights import read_with_attention
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from tests import tiny

IDS = (1, 50, 51, 52, 53, 54)


def eager(module):
    with torch.no_grad():
        weights = module(torch.tensor([IDS]), output_attentions=True).attentions
    return torch.stack(weights)[:, 0, :, -1].numpy()


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_attention_and_heads_are_the_models_own(family):
    x, attention = read_with_attention(model := tiny.causal(family), IDS)
    np.testing.assert_allclose(attention, eager(tiny.module(family, attention="eager")), atol=1e-4)
    np.testing.assert_allclose(x[-1], next(model.head_activations([Tokens(IDS, 1)]))[0], atol=1e-4)


def test_the_fast_layers_attend_alike(tmp_path):
    ref = resolve(str(tiny.save(tmp_path / "half", dtype=torch.bfloat16)))
    fast, plain = (read_with_attention(load_causal(ref, plain=p), IDS)[1] for p in (False, True))
    assert fast == pytest.approx(plain, abs=0.02)  # The plain ones may run in bfloat16.
