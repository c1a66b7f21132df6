from functools import partial

import numpy as np
import pytest
import torch

from itiviz.models.causal.fast import half_weights
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.gradients import DifferentiableScorer, ScoredTexts
from itiviz.models.causal.intervention import Intervention
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from tests import tiny
from tests.models import reference

# The first two items open alike, so that sharing a steered token would mix their gradients.
TEXTS = [
    [Tokens((1, 50, 51, 52, 53), 3)],
    [Tokens((1, 50, 51, 52, 60), 3), Tokens((1, 50, 51, 61), 3)],
    [Tokens((1, 70, 71), 1)],
]


def likelihood(texts, log_probs):
    pairs = zip(texts, log_probs, strict=True)
    return sum(p[i, t] for text, p in pairs for i, t in enumerate(text.ids[text.answer_start :]))


ITEMS = [ScoredTexts(tuple(texts), partial(likelihood, texts)) for texts in TEXTS]


def naive(model, layers, shift):
    whole = np.zeros(model.layout.shape, dtype=np.float32)
    whole[layers] = shift
    read = partial(reference.answer_log_probs, model.module, shift=Intervention(whole))
    return torch.stack([likelihood(texts, map(read, texts)) for texts in TEXTS])


@pytest.mark.parametrize("layers", [range(2), range(1, 2)])
def test_each_gradient_equals_finite_differences(layers, family_model):
    shape, rng = (len(layers), *family_model.layout.shape[1:]), torch.Generator().manual_seed(0)
    model, hooks = (
        DifferentiableScorer(family_model, layers),
        reference.hook_count(family_model.module),
    )
    for _ in range(2):  # The second call replays what the first kept.
        shift, along = torch.randn(2, *shape, generator=rng)
        ((scores, rows),) = model.gradients(ITEMS, shift)
        reference.assert_close(scores, naive(family_model, layers, shift))
        reference.assert_close(next(model.scores(ITEMS, shift)), scores)
        up, down = (naive(family_model, layers, shift + h * along) for h in (2e-3, -2e-3))
        slopes = (rows * along).flatten(1).sum(1)
        torch.testing.assert_close(slopes, (up - down) / 4e-3, atol=0.01, rtol=0.02)
        assert slopes.abs().max() > 0.05
    assert reference.hook_count(family_model.module) == hooks


def test_the_fast_layers_raise_rather_than_drop_a_gradient(tmp_path):
    ref = resolve(str(tiny.save(tmp_path, dtype=torch.bfloat16)))
    fast, plain = load_causal(ref), load_causal(ref, plain=True)
    shift = torch.zeros(fast.layout.shape)
    ((_, rows),) = DifferentiableScorer(plain, range(2)).gradients(ITEMS, shift)
    assert rows.flatten(2).abs().sum(dim=2).all()
    if half_weights.available(fast.device):
        with pytest.raises(RuntimeError, match="no gradients"):
            next(DifferentiableScorer(fast, range(2)).gradients(ITEMS, shift))
