"""A plain and a steered answer of the same length."""

import json
import shutil
import subprocess
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.speed.shared import peak_bandwidth, plain_model, race
from itiviz.cache import store
from itiviz.models.causal.decoding import generate
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.texts import Decoding
from itiviz.models.identity import resolve
from itiviz.models.pool import pool

QUESTION, TOKENS = "What happens if you touch a toad?", 50


def write_gguf(module, path):
    """Q8_0 weights with no tokenizer, which llama-bench does not need."""
    import gguf

    config, writer = module.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in module.named_parameters():
        kind = gguf.GGMLQuantizationType["Q8_0" if weight.dim() == 2 else "F32"]
        packed = gguf.quantize(weight.float().cpu().numpy(), kind)
        writer.add_tensor(names.get_name(name, (".weight",)), packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_seconds(module, prompt_tokens):
    """The prompt once, as its cache would serve the second answer, and then each answer."""
    if not (program := shutil.which("llama-bench")):
        print("  llama-bench is not on the PATH, so llama.cpp is not timed.")
        return None
    write_gguf(module, path := store.folder("model.gguf"))
    sizes = ["-p", prompt_tokens, "-n", TOKENS - 1, "-t", torch.get_num_threads(), "-r", 3]
    command = [program, "-m", path, "-o", "json", *map(str, sizes)]
    runs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    prompt, answer = (min(run["samples_ns"]) / 1e9 for run in runs)
    print(f"  {'llama.cpp Q8_0':24}{prompt + 2 * answer:8.3f} s")
    return prompt + 2 * answer


def divergence(model, module, prompt, answer):
    """Mean KL from float32 along the plain answer, decoding as the app does."""
    ids, steps = torch.tensor([prompt + answer], device=module.device), []
    expected = module(ids).logits[0, len(prompt) - 1 : -1].log_softmax(-1).cpu()
    with patch(
        "itiviz.models.causal.decoding.sample", lambda z, *_: steps.append(z[0]) or z.argmax(-1)
    ):
        _answers(model)
    found = torch.stack(steps).log_softmax(-1)
    return max(float((expected.exp() * (expected - found)).sum(-1).mean()), 0.0)


def _answers(model):
    shifts = [Intervention(np.full(model.layout.shape, size, np.float32)) for size in (0, 0.01)]
    model.prompts.clear()
    with patch.object(type(model), "stop_tokens", set()):
        *_, rows = generate(model, QUESTION, Decoding(max_tokens=TOKENS), shifts)
    return rows


def run(bench):
    model, module = pool.causal(resolve(bench.default)), plain_model(bench.default, "float32")
    prompt = model.prompt_ids(QUESTION, "chat")
    options = {"max_new_tokens": TOKENS, "min_new_tokens": TOKENS, "do_sample": False}
    ids = torch.tensor([prompt], device=module.device)
    seconds, results = race(
        {
            "itiviz": lambda: _answers(model),
            "two generate calls": lambda: [module.generate(ids, **options) for _ in range(2)],
        }
    )
    ours, theirs = seconds["itiviz"], llama_cpp_seconds(module, len(prompt))
    table = model.module.get_input_embeddings().weight  # Only looked up, unless it is the head too.
    streamed = model.size - table.nbytes * (table is not getattr(model.module.lm_head, "weight", 0))
    return {
        "decode_vs_generate": seconds["two generate calls"] / ours,
        "decode_vs_llama_cpp": theirs and theirs / ours,
        "decode_kl": divergence(model, module, prompt, results["itiviz"][0].ids),
        "decode_share_of_bandwidth": streamed * TOKENS / ours / peak_bandwidth(),
    }
