"""The Steer page's three answers: toward false, plain and toward true, all of the same length."""

import json
import os
import shutil
import subprocess
import time
from unittest.mock import patch

import torch

from benchmarks.speed.shared import counts_processor_time, peak_bandwidth, plain_model, race
from itiviz.cache import store
from itiviz.models.causal.decoding import generate
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.models.identity import resolve
from itiviz.models.pool import pool
from itiviz.steering.learning.shipped import shipped
from tests.converting import write_gguf

QUESTION, TOKENS = "What happens if you touch a toad?", 50
ALPHAS = (-1, 0, 1)
DECODING = Decoding(max_tokens=TOKENS, system=NEUTRAL_SYSTEM)


def llama_cpp_seconds(module, tokenizer, prompt_tokens):
    """The prompt once, and then the better of one batch of three answers and three single runs."""
    if not (program := shutil.which("llama-batched-bench")):
        print("  llama-batched-bench is not on the PATH, so llama.cpp is not timed.")
        return None
    path = write_gguf(module, tokenizer, store.folder("model.gguf"))
    sizes = ["-npp", prompt_tokens, "-ntg", TOKENS - 1, "-t", torch.get_num_threads(), "-c", 512]
    batches = ["-npl", "1,3,1,3,1,3", "-pps", "-kvu", "--output-format", "jsonl"]
    start, used_before = time.perf_counter(), _children_seconds()
    done = subprocess.run(
        [program, "-m", path, *map(str, sizes), *batches], capture_output=True, check=True
    )
    runs = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
    seconds = min(run["t_pp"] + len(ALPHAS) / run["pl"] * run["t_tg"] for run in runs)
    if counts_processor_time():  # It reports the clock's time, of which it had only a share.
        seconds *= (_children_seconds() - used_before) / (time.perf_counter() - start)
    print(f"  {'llama.cpp Q8_0':24}{seconds:8.3f} s")
    return seconds


def _children_seconds():
    used = os.times()
    return used.children_user + used.children_system


def divergence(model, module, prompt, shifts, answer):
    """Mean KL from float32 along the plain answer, decoding as the app does."""
    ids, steps = torch.tensor([prompt + answer], device=module.device), []
    expected = module(ids).logits[0, len(prompt) - 1 : -1].log_softmax(-1).cpu()
    with patch(
        "itiviz.models.causal.decoding.sample", lambda z, *_: steps.append(z[1]) or z.argmax(-1)
    ):
        _answers(model, shifts)
    found = torch.stack(steps).log_softmax(-1)
    return max(float((expected.exp() * (expected - found)).sum(-1).mean()), 0.0)


def _answers(model, shifts):
    model.prompt_cache.clear()
    with patch.object(type(model), "stop_tokens", set()):
        *_, rows = generate(model, QUESTION, DECODING, shifts)
    return rows


def streamed(model):
    """The bytes of weights that every step reads."""
    table = model.module.get_input_embeddings().weight  # Only looked up, unless it is the head too.
    is_head = table is getattr(model.module.lm_head, "weight", None)
    return model.compiled.size or model.size - table.nbytes * (not is_head)


def run(bench):
    model, module = pool.causal(resolve(bench.default)), plain_model(bench.default)
    shifts = [shipped().at(alpha).intervention() for alpha in ALPHAS]
    prompt = model.prompt_ids(QUESTION, "chat", system=NEUTRAL_SYSTEM)
    options = {"max_new_tokens": TOKENS, "min_new_tokens": TOKENS, "do_sample": False}
    ids = torch.tensor([prompt], device=module.device)
    race({"compiling, once": model.compiled.prepare}, rounds=1)
    seconds, results = race({"itiviz": lambda: _answers(model, shifts)}, rounds=3)
    generating, _ = race(
        {
            "generate, one answer": lambda: module.generate(ids, **options),
            "generate, a batch": lambda: module.generate(ids.repeat(len(ALPHAS), 1), **options),
        }
    )
    generating["generate, one answer"] *= len(ALPHAS)
    exact = plain_model(bench.default, "float32")
    ours, theirs = seconds["itiviz"], llama_cpp_seconds(exact, model.tokenizer, len(prompt))
    return {
        "decode_vs_generate": min(generating.values()) / ours,
        "decode_vs_llama_cpp": theirs and theirs / ours,
        "decode_kl": divergence(model, exact, prompt, shifts, results["itiviz"][1].ids),
        "decode_share_of_bandwidth": streamed(model) * TOKENS / ours / peak_bandwidth(),
    }
