import pytest
import torch
from transformers import DebertaV2Config, DebertaV2Model

from itiviz.models.clients import deberta, int8
from itiviz.models.device import cpu_has_bfloat16


def tiny_deberta(**changes):
    options = {
        "vocab_size": 20,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "relative_attention": True,
        "position_buckets": 8,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "initializer_range": 0.5,
    }
    torch.manual_seed(0)
    return DebertaV2Model(DebertaV2Config(**options | changes)).eval()


@pytest.mark.parametrize("length", [1, 2, 37, 512])
@torch.no_grad()
def test_the_attention_gives_what_transformers_gives_with_and_without_padding(length):
    module = tiny_deberta()
    input_ids = torch.randint(1, 20, (2, length))
    mask = torch.ones_like(input_ids)
    mask[1, length // 2 + 1 :] = 0
    expected = module(input_ids, mask).last_hidden_state
    original = module.encoder.layer[0].attention.self

    deberta.speed_up_attention(module)
    assert module.encoder.layer[0].attention.self is not original
    batched = module(input_ids, mask).last_hidden_state
    assert torch.allclose(batched[mask == 1], expected[mask == 1], atol=1e-4)
    assert torch.allclose(module(input_ids[:1]).last_hidden_state, expected[:1], atol=1e-4)


@pytest.mark.parametrize("changes", [{"share_att_key": False}, {"pos_att_type": ["c2p"]}])
def test_another_kind_of_deberta_keeps_its_attention(changes):
    module = tiny_deberta(**changes)
    original = module.encoder.layer[0].attention.self
    deberta.speed_up_attention(module)
    assert module.encoder.layer[0].attention.self is original


@pytest.mark.skipif(not cpu_has_bfloat16(), reason="Integers are used only beside bfloat16.")
@torch.no_grad()
def test_integer_products_stay_close_beside_a_huge_token_and_an_empty_one():
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(256, 64)).bfloat16()
    x = torch.randn(1, 5, 256).bfloat16()
    x[0, 0] *= 1000
    x[0, 1] = 0
    expected = layers(x).float()

    int8.quantize_linears(layers)
    assert isinstance(layers[0], int8.Int8Linear)
    errors = (layers(x) - expected).norm(dim=-1) / expected.norm(dim=-1)
    assert errors.max() < 0.02
