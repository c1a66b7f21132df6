import pytest
import torch

from itiviz.core.errors import ItivizError
from itiviz.models import loading
from itiviz.models.causal.fast.half_weights import weight_bytes
from itiviz.models.identity import resolve
from tests import tiny

SEVEN_BILLION = {
    "vocab_size": 32_000,
    "hidden_size": 4_096,
    "intermediate_size": 11_008,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 32,
    "head_dim": 128,
}
FOUR_BITS = {"quant_method": "bitsandbytes", "load_in_4bit": True}


def saved(folder, quantisation):
    """Only the configuration, of Llama 2's sizes."""
    extra = {"quantization_config": quantisation} if quantisation else {}
    tiny.config(**SEVEN_BILLION, **extra).save_pretrained(folder)
    return resolve(str(folder))


@pytest.mark.parametrize(
    ("quantisation", "gigabytes"),
    [
        (None, 13.2),
        ({"quant_method": "from-the-future"}, 13.2),
        (FOUR_BITS, 3.9),
        ({"quant_method": "gptq", "bits": 4}, 3.9),
        ({"config_groups": {"a": {"weights": {"num_bits": 4}}}}, 3.9),
        ({"quant_method": "bitsandbytes", "load_in_4bit": False, "load_in_8bit": True}, 7.1),
        ({"quant_method": "fp8"}, 7.1),
        ({**FOUR_BITS, "llm_int8_skip_modules": ["mlp"]}, 10.1),
    ],
)
def test_a_quantised_model_is_budgeted_at_its_own_bits(quantisation, gigabytes, tmp_path):
    found = loading.loaded_bytes(saved(tmp_path, quantisation), "bfloat16")
    assert found / 1e9 == pytest.approx(gigabytes, abs=0.1)


def test_a_4_bit_model_that_fits_a_card_is_not_refused(tmp_path, monkeypatch):
    """It gets as far as the tokenizer, which is not there."""

    def no_tokenizer(*_, **__):
        raise OSError("Enough.")

    monkeypatch.setenv("ITIVIZ_DEVICE", "cuda:0")
    monkeypatch.setattr(loading, "pick_device", lambda: torch.device("cuda:0"))
    monkeypatch.setattr(loading, "precision", lambda _: "bfloat16")
    monkeypatch.setattr(loading, "memory", lambda _: (8e9, 8e9))
    monkeypatch.setattr(loading.AutoTokenizer, "from_pretrained", no_tokenizer)
    with pytest.raises(ItivizError, match="Enough"):
        loading.load_causal(saved(tmp_path / "small", FOUR_BITS))
    with pytest.raises(ItivizError, match=r"needs 13\.5 GB"):
        loading.load_causal(saved(tmp_path / "whole", None))


def test_weights_that_are_kept_as_buffers_count_once_loaded():
    layer = torch.nn.Module()
    layer.register_buffer("qweight", torch.zeros(100, dtype=torch.int32))
    assert weight_bytes(layer) == 400
