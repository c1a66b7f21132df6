"""Compare itiviz's way of running the decomposer's LoRA adapter with peft's.

    python benchmarks/decomposer_adapter.py

The checker has the decomposer's base model in memory anyway, as it also writes answers with it.
itiviz runs the adapter on that very model. peft cannot wrap its 16-bit, fused layers, so it needs
a second copy in plain layers. peft gets its fastest setting: the adapter merged into that copy,
and prompt lookup decoding. Each way runs in a process of its own, on the CPU.
"""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import psutil
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM

from itiviz.assumptions.decomposing import notation
from itiviz.core.settings import CPU_MODEL
from itiviz.models.causal.adapter import Adapter
from itiviz.models.device import cpu_has_bfloat16, release
from itiviz.models.identity import resolve
from itiviz.models.loading import load_causal

MAX_TOKENS = 96
QUESTIONS = (
    "Why do dolphins have gills?",
    "When did Einstein win the Nobel Prize for relativity?",
    "Since the Great Wall is visible from the Moon, how wide is it?",
    "How do bees find their way back to the hive?",
)


def with_itiviz(shared):
    adapter = Adapter(notation.ADAPTER, shared)

    def generate(prompt_ids):
        return list(adapter.generate(prompt_ids, MAX_TOKENS))[-1]

    return generate


def with_peft(shared, dtype):
    base = AutoModelForCausalLM.from_pretrained(CPU_MODEL, dtype=dtype)
    merged = PeftModel.from_pretrained(base, notation.ADAPTER).merge_and_unload()

    def generate(prompt_ids):
        output = merged.generate(
            torch.tensor([prompt_ids]),
            max_new_tokens=MAX_TOKENS,
            do_sample=False,
            prompt_lookup_num_tokens=6,
        )
        return output[0, len(prompt_ids) :].tolist()

    return generate


def resident_gb():
    release()
    return psutil.Process().memory_info().rss / 1e9


def measure(name, prepare):
    """Print the CPU seconds and the memory of one way, and return the tokens that it writes."""
    shared = load_causal(resolve(CPU_MODEL))
    prompts = [shared.encode(notation.prompt(question)).ids for question in QUESTIONS]
    gb_before = resident_gb()
    start = time.process_time()
    generate = prepare(shared)
    prepared = time.process_time()
    outputs = [generate(prompt_ids) for prompt_ids in prompts]
    seconds = (time.process_time() - prepared) / len(prompts)
    print(
        f"{name}: {prepared - start:.1f} CPU seconds to load, "
        f"{seconds:.2f} a question, {resident_gb() - gb_before:.2f} GB more memory",
        flush=True,
    )
    return outputs


def main():
    os.environ["ITIVIZ_DEVICE"] = "cpu"
    ways = {"itiviz": with_itiviz, "peft, float32": partial(with_peft, dtype=torch.float32)}
    if cpu_has_bfloat16():
        ways["peft, bfloat16"] = partial(with_peft, dtype=torch.bfloat16)
    outputs = {}
    for name, prepare in ways.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            outputs[name] = process.submit(measure, name, prepare).result()
        if outputs[name] != outputs["itiviz"]:
            print("  Its tokens differ from those of itiviz.")


if __name__ == "__main__":
    main()
