"""Timing, the peers' plain model, and what this machine can do at best."""

import multiprocessing
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM

from itiviz.models.causal.fast.packing import padded
from itiviz.models.device import describe, pick_device, precision, training_precision
from itiviz.models.identity import resolve
from itiviz.models.loading import loading


class Bench(NamedTuple):
    """A contrast set, and the 135M and 360M models."""

    data: str
    small: str
    default: str


def hardware():
    cpu = f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"
    clock = "in processor time" if counts_processor_time() else "by the clock"
    threads = f"{torch.get_num_threads()} threads, {clock}"
    return f"{describe()} {cpu}, {threads}, torch {torch.__version__}."


def counts_processor_time():
    """One thread of a CPU is timed by its own work, so that it can share a core."""
    return pick_device().type == "cpu" and torch.get_num_threads() == 1


def alone(function, *arguments):
    """In a new process, whose peak memory is the function's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_memory(pid):
    """The most GB that a process has had resident. Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1_024 / 1e9


def race(runners, rounds=2):
    """Each runner's best seconds and its result. They take turns, as machines are noisy."""
    seconds, results = dict.fromkeys(runners, float("inf")), {}
    for _ in range(rounds):
        for name, run in runners.items():
            start = _now()
            results[name] = run()
            seconds[name] = min(seconds[name], _now() - start)
    for name, taken in seconds.items():
        print(f"  {name:24}{taken:8.3f} s", flush=True)
    return seconds, results


def _now():
    if counts_processor_time():
        return time.process_time()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def best_precision():
    """The fastest for transformers' own layers: bfloat16 wherever there is hardware for it."""
    return training_precision(pick_device())


def plain_model(name, dtype=None):
    """As transformers loads it, by default in its best precision."""
    with loading(resolve(name)):
        module = AutoModelForCausalLM.from_pretrained(name, dtype=dtype or best_precision())
    return module.to(pick_device()).eval().requires_grad_(False)


def projections(module):
    return [layer.self_attn.o_proj for layer in module.model.layers]


def answer_predictions(module, texts, shifts):
    """One padded batch, under a (head, head_dim) shift for each layer in `shifts`.

    Each text gets the log-probabilities that follow its last prompt token and every later one.
    """
    batch = padded(texts)
    ids, steered = batch.inputs["input_ids"].to(module.device), batch.steered.to(module.device)
    with ExitStack() as stack:
        for layer, shift in shifts.items():
            push = steered[..., None] * shift.flatten().to(module.device, module.dtype)
            hook = projections(module)[layer].register_forward_pre_hook
            stack.enter_context(hook(lambda _, x, push=push: x[0] + push))
        hidden = module.model(ids, use_cache=False).last_hidden_state
    parts = [row[t.answer_start - 1 : len(t.ids)] for row, t in zip(hidden, texts, strict=True)]
    return module.lm_head(torch.cat(parts)).float().log_softmax(-1).split(list(map(len, parts)))


def _random(shape, dtype):
    return torch.rand(shape, device=pick_device(), dtype=getattr(torch, dtype))


def peak_flops():
    x = _random((2_048, 2_048), best_precision())
    return 2 * len(x) ** 3 / race({"a large product": lambda: x @ x}, 8)[0]["a large product"]


def peak_bandwidth():
    x = _random((250_000_000,), precision())
    return x.nbytes / race({"reading memory": x.sum}, 8)[0]["reading memory"]
