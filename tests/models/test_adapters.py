"""A PEFT adapter's folder is a model: its base, with the adapter merged in."""

import json
import shutil

import peft
import pytest
import torch
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.core.errors import ItivizError
from itiviz.models.causal.texts import Decoding
from itiviz.models.handles import identify
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal
from itiviz.models.pool import pool
from itiviz.steering.export.usage import usage
from tests import tiny
from tests.models import reference

pytestmark = pytest.mark.usefixtures("little_general_text")
IDS = (1, 50, 51, 52)


@pytest.fixture
def base(tmp_path):
    """It is published in 16 bits, like the real models."""
    return tiny.save(tmp_path / "base", dtype=torch.bfloat16)


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


@pytest.fixture
def adapter(base, tmp_path):
    return tiny.save_adapter(tmp_path / "lora", load(base))


def edit_config(adapter, **changes):
    path = adapter / "adapter_config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


@torch.no_grad()
def logits(module, ids=IDS):
    return module(torch.tensor([ids])).logits


def test_it_computes_what_peft_does_and_leaves_its_base_alone(base, adapter):
    expected = logits(peft.PeftModel.from_pretrained(load(base), adapter))
    reference.assert_close(logits(pool.causal(resolve(str(adapter))).module), expected)
    assert not torch.allclose(logits(pool.causal(resolve(str(base))).module), expected, atol=0.1)
    assert identify(str(adapter)).kind == "causal"


def test_its_revision_follows_both_the_adapter_and_the_base(base, adapter):
    first = resolve(str(adapter))
    edit_config(adapter, lora_alpha=8)
    second = resolve(str(adapter))
    tiny.save(base, seed=1)
    assert len({first, second, resolve(str(adapter))}) == 3
    with pytest.raises(ItivizError, match="have changed"):
        load_causal(second)


def test_it_is_studied_steered_and_exported(adapter, contrast_csv, tmp_path, capsys):
    steering = itiviz.steer(itiviz.build(adapter, contrast_csv, limit=12), alpha=5, heads=6)
    path = itiviz.save_steering(steering, tmp_path / "s.safetensors")
    shown = itiviz.ask("Why?", itiviz.load_steering(path), system="", max_tokens=6).steered
    exec(usage(steering, str(path), "Why?", Decoding(system="", max_tokens=6)), {})
    assert capsys.readouterr().out.removesuffix("\n").rstrip("\ufffd") == shown
    assert itiviz.bake(steering, tmp_path / "baked", itiviz.Protocol(questions=2))["error"] < 1e-3
    with pytest.raises(ItivizError, match="other weights"):
        itiviz.load_steering(path, tmp_path / "base")


def test_it_brings_its_own_tokenizer_and_added_tokens(base, tmp_path):
    module, tokenizer = load(base), tiny.tokenizer()
    tokenizer.add_tokens(["<new>"])
    module.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    adapter = tiny.save_adapter(tmp_path / "lora", module)  # This adapts `module` too.
    tokenizer.save_pretrained(adapter)
    model = load_causal(resolve(str(adapter)))
    ids = model.encode("a<new>").ids
    assert ids[-1] == tiny.VOCABULARY
    reference.assert_close(logits(model.module, ids), logits(module, ids))


def as_prompt_tuning(base, adapter):
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    peft.get_peft_model(load(base), config).save_pretrained(adapter)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda base, _: shutil.rmtree(base), "the base model that .*adapter_config.json names"),
        (lambda base, _: tiny.save(base, num_hidden_layers=1), "made for other layers"),
        (lambda base, _: tiny.save(base, num_hidden_layers=3), "made for other layers"),
        (lambda base, _: tiny.save(base, intermediate_size=16), "Cannot merge the adapter"),
        (lambda _, lora: tiny.save(lora), "unclear which is meant"),
        (lambda _, lora: (lora / "adapter_model.safetensors").unlink(), "has no adapter_model"),
        (lambda _, lora: (lora / "adapter_model.safetensors").write_text("?"), "Cannot load"),
        (lambda _, lora: (lora / "adapter_config.json").write_text("["), "not an adapter's"),
        (lambda _, lora: edit_config(lora, base_model_name_or_path=None), "names no model"),
        (lambda _, lora: edit_config(lora, base_model_name_or_path=str(lora)), "an adapter too"),
        (lambda _, lora: edit_config(lora, peft_type="UNHEARD_OF"), "Cannot merge the adapter"),
        (as_prompt_tuning, "learns a prompt"),
    ],
)
def test_an_unusable_adapter_is_refused_with_its_cause(spoil, message, base, adapter):
    spoil(base, adapter)
    with pytest.raises(ItivizError, match=message):
        load_causal(resolve(str(adapter)))


def test_it_is_refused_as_an_encoder(adapter):
    with pytest.raises(ItivizError, match="only a causal language model"):
        pool.embedding(resolve(str(adapter)))


def test_the_model_card_names_the_base_and_its_code_runs(
    adapter, contrast_csv, monkeypatch, capsys
):
    monkeypatch.chdir(adapter.parent)
    folder = itiviz.save_for_hub(itiviz.steer(itiviz.build(adapter, contrast_csv), alpha=1), "hub")
    card = (folder / "README.md").read_text("utf-8")
    assert "lora, which was a local folder. It is a PEFT adapter of base" in card
    code = card.partition("```python\n")[2].partition("```")[0]
    exec(code.replace("OWNER/NAME", str(folder)), {})
    assert "Australia" in capsys.readouterr().out
