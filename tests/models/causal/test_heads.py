import pytest
import torch

from itiviz.core.errors import ItivizError
from itiviz.models.causal.heads import find_heads
from tests import tiny
from tests.models import reference


def test_captured_heads_times_w_o_equal_the_attention_output(family_model):
    sequence = family_model.encode("Q: Why? A: Because.")
    [[heads]] = family_model.head_activations([sequence])
    _, _, outputs = reference.run(family_model.module, sequence.ids)
    for layer, projection in enumerate(reference.projections(family_model.module)):
        per_head = reference.w_o(projection).view(tiny.HEADS, -1, tiny.HIDDEN)
        total = torch.einsum("hd,hdo->o", torch.from_numpy(heads[layer]), per_head)
        bias = 0 if projection.bias is None else projection.bias.detach()
        reference.assert_close(total + bias, outputs[layer])


def test_the_layout_counts_query_heads_of_their_own_size(family_model):
    config = family_model.module.config
    head_dim = getattr(config, "head_dim", None) or tiny.HIDDEN // tiny.HEADS
    assert family_model.layout.shape == (tiny.LAYERS, tiny.HEADS, head_dim)
    found = [each.projection for each in family_model.layout.attention_layers.values()]
    assert found == reference.projections(family_model.module)


def test_a_model_without_attention_is_refused_with_advice():
    module = tiny.module()
    for layer in module.model.layers:
        layer.self_attn = torch.nn.Identity()
    with pytest.raises(ItivizError, match=r"this llama model.*OUTPUT_PROJECTIONS"):
        find_heads(module)
