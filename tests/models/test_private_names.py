"""Each private name of torch or transformers stands in one function, which still works."""

import ast
from pathlib import Path

import pytest
import torch
from transformers import DebertaV2Config, DebertaV2Model

import itiviz
from itiviz.models.causal.fast import attention
from itiviz.models.clients.entailment import cache_position_projections
from itiviz.models.device import cpu_has_bfloat16
from tests import tiny

# test_default_dtype.py and causal/fast/test_half_weights.py test the last four.
FUNCTION_OF_NAME = {
    "_is_avx512_bf16_supported": "cpu_has_bfloat16",
    "_is_amx_tile_supported": "cpu_has_bfloat16",
    "_attn_implementation": "implementation_name",
    "pos_ebd_size": "cache_position_projections",
    "local_torch_dtype": "_patch_transformers",
    "linear_prepack_fp16": "__init__",
    "linear_dynamic_fp16": "forward",
    "linear_unpack_fp16": "weight_and_bias",
}


def test_each_name_stands_in_one_function():
    uses = set()
    for path in Path(itiviz.__file__).parent.rglob("*.py"):
        for function in ast.walk(ast.parse(path.read_bytes())):
            if not isinstance(function, ast.FunctionDef):
                continue
            for node in ast.walk(function):
                if isinstance(node, ast.Attribute) and node.attr in FUNCTION_OF_NAME:
                    uses.add((node.attr, function.name, path))
    found = sorted((name, function) for name, function, _ in uses)
    assert found == sorted(FUNCTION_OF_NAME.items())


def test_torch_tells_whether_the_cpu_has_bfloat16():
    assert isinstance(cpu_has_bfloat16(), bool)


@pytest.mark.parametrize(("before", "after"), [("sdpa", "itiviz"), ("eager", "eager")])
def test_attention_in_blocks_replaces_only_sdpa(before, after):
    module = tiny.module("llama")
    module.set_attn_implementation(before)
    assert attention.implementation_name(module) == before
    assert attention.install(module) == (after == "itiviz")
    assert attention.implementation_name(module) == after


@torch.no_grad()
def test_deberta_projects_its_positions_once_and_gives_the_same_output():
    config = DebertaV2Config(
        vocab_size=20,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        relative_attention=True,
        position_buckets=8,
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
    )
    module = DebertaV2Model(config).eval()
    input_ids = torch.tensor([[1, 2, 3]])
    expected = module(input_ids).last_hidden_state
    lengths = []
    key_proj = module.encoder.layer[0].attention.self.key_proj
    key_proj.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].shape[1]))
    cache_position_projections(module)
    for _ in range(2):
        assert torch.equal(module(input_ids).last_hidden_state, expected)
    assert lengths == [3, 16, 3]
