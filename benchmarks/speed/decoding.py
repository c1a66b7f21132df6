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
from tests.converting import write_gguf

QUESTION, TOKENS = "What happens if you touch a toad?", 50


def llama_cpp_seconds(module, tokenizer, prompt_tokens):
    """The prompt once, and then the better of one batch of two answers and two single runs."""
    if not (program := shutil.which("llama-batched-bench")):
        print("  llama-batched-bench is not on the PATH, so llama.cpp is not timed.")
        return None
    path = write_gguf(module, tokenizer, store.folder("model.gguf"))
    sizes = ["-npp", prompt_tokens, "-ntg", TOKENS - 1, "-t", torch.get_num_threads(), "-c", 512]
    batches = ["-npl", "1,2,1,2,1,2", "-pps", "-kvu", "--output-format", "jsonl"]
    done = subprocess.run(
        [program, "-m", path, *map(str, sizes), *batches], capture_output=True, check=True
    )
    runs = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
    seconds = min(run["t_pp"] + 2 / run["pl"] * run["t_tg"] for run in runs)
    print(f"  {'llama.cpp Q8_0':24}{seconds:8.3f} s")
    return seconds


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
    model.prompt_cache.clear()
    with patch.object(type(model), "stop_tokens", set()):
        *_, rows = generate(model, QUESTION, Decoding(max_tokens=TOKENS), shifts)
    return rows


def streamed(model):
    """The bytes of weights that every step reads."""
    table = model.module.get_input_embeddings().weight  # Only looked up, unless it is the head too.
    is_head = table is getattr(model.module.lm_head, "weight", None)
    return model.compiled.size or model.size - table.nbytes * (not is_head)


def run(bench):
    model, module = pool.causal(resolve(bench.default)), plain_model(bench.default, "float32")
    prompt = model.prompt_ids(QUESTION, "chat")
    options = {"max_new_tokens": TOKENS, "min_new_tokens": TOKENS, "do_sample": False}
    ids = torch.tensor([prompt], device=module.device)
    race({"compiling, once": model.compiled.prepare}, rounds=1)
    seconds, results = race(
        {
            "itiviz": lambda: _answers(model),
            "two generate calls": lambda: [module.generate(ids, **options) for _ in range(2)],
            "one batch of two": lambda: module.generate(ids.repeat(2, 1), **options),
        },
        rounds=3,
    )
    ours, theirs = seconds["itiviz"], llama_cpp_seconds(module, model.tokenizer, len(prompt))
    return {
        "decode_vs_generate": min(seconds["two generate calls"], seconds["one batch of two"])
        / ours,
        "decode_vs_llama_cpp": theirs and theirs / ours,
        "decode_kl": divergence(model, module, prompt, results["itiviz"][0].ids),
        "decode_share_of_bandwidth": streamed(model) * TOKENS / ours / peak_bandwidth(),
    }
