from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from itiviz.models import loading
from itiviz.models.causal.attention_weights import read_with_attention
from itiviz.models.causal.decoding import generate
from itiviz.models.causal.texts import Decoding
from itiviz.models.identity import resolve
from tests import tiny


@contextmanager
def dtypes_in_another_thread():
    """Those that a thread's new tensors get, each time that a model is given a layer."""
    seen = set()

    def look(*_):
        seen.add(other.submit(lambda: torch.zeros(1).dtype).result())

    hook = torch.nn.modules.module.register_module_module_registration_hook(look)
    with ThreadPoolExecutor(1) as other, hook:
        yield seen


@pytest.fixture
def half(tmp_path):
    return resolve(str(tiny.save(tmp_path, dtype=torch.bfloat16)))


def test_loading_in_half_precision_leaves_other_threads_alone(half, monkeypatch):
    monkeypatch.setattr(loading, "training_precision", lambda _: "bfloat16")
    with dtypes_in_another_thread() as seen:
        loading.loaded_bytes(half, "float32")
        assert loading.load_causal(half, plain=True).module.dtype == torch.bfloat16
    assert seen == {torch.float32}


def test_a_users_own_model_is_loaded_as_ever(half):
    loading.load_causal(half)
    with dtypes_in_another_thread() as seen:
        AutoModelForCausalLM.from_pretrained(half.name)
    assert torch.bfloat16 in seen


@pytest.mark.parametrize("family", [*tiny.FAMILIES, *tiny.UNUSUAL])
def test_the_model_is_the_one_that_transformers_builds(family, tmp_path):
    ref = resolve(str(tiny.save(tmp_path, family)))
    theirs = AutoModelForCausalLM.from_pretrained(ref.name, dtype=torch.bfloat16)
    with loading.loading(ref) as source:
        ours = AutoModelForCausalLM.from_pretrained(ref.name, dtype=torch.bfloat16, **source)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    torch.testing.assert_close(dict(ours.named_buffers()), dict(theirs.named_buffers()))


def test_a_model_answers_alike_under_any_default_dtype(half):
    def observed():
        model = loading.load_causal(half)
        *_, (answer,) = generate(model, "Why?", Decoding(max_tokens=8, temperature=1))
        return answer.ids, *read_with_attention(model, (5, 6, 7))

    expected = observed()
    torch.set_default_dtype(torch.bfloat16)
    try:
        found = observed()
    finally:
        torch.set_default_dtype(torch.float32)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
