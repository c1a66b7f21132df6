import copy

import pytest
import torch
from peft import LoraConfig, get_peft_model

from itiviz.models.causal.adapter import Adapter
from itiviz.models.causal.decoding import generate_from_ids
from itiviz.models.causal.fast import fused_layers
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Decoding
from tests import tiny

PROMPT = (5, 6, 7, 8, 5, 6, 9, 5, 6)


@pytest.fixture(params=["plain", "fused"])
def adapted(request, tmp_path):
    """Our model, the adapter on it, and PEFT's own model."""
    torch.manual_seed(0)
    module = tiny.module("llama")
    names = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
    config = LoraConfig(r=2, lora_alpha=4, target_modules=names, init_lora_weights=False)
    (theirs := get_peft_model(copy.deepcopy(module), config).eval()).save_pretrained(tmp_path)
    if request.param == "fused":
        fused_layers.install(module)
    model = CausalModel(module, tiny.tokenizer())
    return model, Adapter(tmp_path, model), theirs


def test_it_writes_what_peft_does_token_by_token(adapted):
    _, adapter, theirs = adapted
    *_, ours = adapter.generate(PROMPT, 30)
    logits = theirs(input_ids=torch.tensor([[*PROMPT, *ours]])).logits[0, len(PROMPT) - 1 : -1]
    assert (ours, len(ours) > 10) == (logits.argmax(dim=-1).tolist(), True)


def test_a_batch_writes_what_each_prompt_does_alone(adapted, monkeypatch):
    model, adapter, _ = adapted
    prompts = [PROMPT, PROMPT[:3], (9, 8, 7, 6, 5)]
    # One row ends early, and leaves the batch.
    early_token = list(adapter.generate(prompts[1], 3))[-1][-1]
    monkeypatch.setattr(type(model), "stop_tokens", {early_token})
    alone = [list(adapter.generate(prompt, 12))[-1] for prompt in prompts]
    assert len({len(ids) for ids in alone}) > 1
    assert adapter.generate_all(prompts, 12) == alone


def test_a_plain_answer_in_between_is_untouched(adapted):
    model, adapter, _ = adapted

    def plain():
        *_, (row,) = generate_from_ids(model, PROMPT, Decoding(max_tokens=8))
        return list(row.ids)

    before, writing = plain(), adapter.generate(PROMPT, 8)
    next(writing)
    assert plain() == before != list(writing)[-1]
