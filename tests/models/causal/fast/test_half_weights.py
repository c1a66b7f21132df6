"""Where the 16-bit operators are missing, loading keeps the plain path and these still hold."""

import numpy as np
import pytest
import torch

from itiviz.models.causal.fast import half_weights
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from tests import tiny
from tests.models import reference


def is_packed(model):
    return half_weights.is_packed(model.module)


@pytest.mark.parametrize(
    ("family", "dtype"),
    [("llama", torch.float16), *((family, torch.bfloat16) for family in tiny.FAMILIES)],
)
def test_16_bit_weights_agree_with_the_plain_path(family, dtype, tmp_path, monkeypatch):
    monkeypatch.setattr("itiviz.models.loading.training_precision", lambda _: "float32")
    module = tiny.module(family)
    for name, parameter in module.named_parameters():
        if name.endswith("bias"):  # They start at zero, where dropping one would go unseen.
            parameter.data = torch.linspace(-0.2, 0.2, len(parameter))
    module.to(dtype).save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    fast, available = (
        load_causal(resolve(str(tmp_path))),
        half_weights.available(torch.device("cpu")),
    )
    plain = load_causal(resolve(str(tmp_path)), plain=True)
    assert (is_packed(fast), is_packed(plain)) == (available, False)
    assert (fast.size < plain.size, fast.shares_prefixes(1)) == (
        available,
        plain.shares_prefixes(1),
    )
    assert fast.module.dtype == plain.module.dtype == torch.float32

    def outputs(model):
        sequence, shift = model.encode("Ice is cold."), reference.random_shift(model)
        logits, _ = model.step(torch.tensor([sequence.ids]), None, model.shifts_on_device([shift]))
        heads = np.concatenate(list(model.head_activations([sequence])))
        return logits, torch.from_numpy(heads), *model.answer_log_probs([sequence], shift)

    for got, expected in zip(outputs(fast), outputs(plain), strict=True):
        reference.assert_close(got, expected)


def test_32_bit_weights_are_not_rounded(tiny_model):
    assert not is_packed(tiny_model)
    assert tiny_model.size == pytest.approx(4 * tiny_model.module.num_parameters(), rel=0.01)


def test_other_devices_keep_the_plain_path():
    assert not half_weights.available(torch.device("cuda"))
    assert not half_weights.available(torch.device("mps"))
