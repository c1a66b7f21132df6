"""Each private name of torch or transformers stands in one function, which still works."""

import ast
from pathlib import Path

import pytest

import itiviz
from itiviz.models.causal.fast import attention
from itiviz.models.device import cpu_has_bfloat16
from tests import tiny

# The last nine are tested with the modules that use them.
FUNCTION_OF_NAME = {
    "_is_avx512_bf16_supported": "cpu_has_bfloat16",
    "_is_amx_tile_supported": "cpu_has_bfloat16",
    "_attn_implementation": "implementation_name",
    "get_rel_embedding": "speed_up_attention",
    "_reorder_linear_weight": "__init__",
    "_linear_pointwise": "forward",
    "qlinear_prepack": "__init__",
    "qlinear_pointwise": "forward",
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
