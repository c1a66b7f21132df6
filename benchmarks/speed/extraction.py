"""Reading every head at the last token of each row."""

from contextlib import ExitStack
from importlib.util import find_spec

import numpy as np
import torch

import itiviz
from benchmarks.speed.shared import peak_flops, plain_model, projections, race
from itiviz.models.causal.texts import qa_text
from itiviz.models.identity import resolve
from itiviz.models.mixed_precision import MIXED, suits
from itiviz.models.pool import pool
from itiviz.probing.study.extraction import compute_shard

ROWS = 128
BATCHES = (64, 128) if torch.cuda.is_available() else (8, 16, 32)


def hooked(module, ids, run):
    """For each layer, (row, position, head × head_dim)."""
    seen = []
    with ExitStack() as stack, torch.inference_mode():
        for each in projections(module):
            stack.enter_context(each.register_forward_pre_hook(lambda _, x: seen.append(x[0])))
        run(ids, use_cache=False)
    return seen


def with_nnsight(module):
    import nnsight

    wrapped = nnsight.NNsight(module.model)

    def read(ids):
        seen = []
        with torch.no_grad(), wrapped.trace(ids, use_cache=False):
            for layer in wrapped.layers:
                seen.append(layer.self_attn.o_proj.input)
        return seen

    return read


def with_pyvene(module):
    import pyvene

    names = [f"layers[{n}].self_attn.o_proj.input" for n in range(len(projections(module)))]
    collect = [{"component": name, "intervention": pyvene.CollectIntervention()} for name in names]
    wrapped = pyvene.IntervenableModel(collect, model=module.model)

    def read(ids):
        with torch.no_grad():
            (_, seen), _ = wrapped({"input_ids": ids}, use_cache=False)
        return [x.view(*ids.shape, -1) for x in seen]

    return read


def in_batches(read, texts, tokenizer, device, size):
    """Sorted by length and padded on the right, where a causal model needs no mask."""
    sequences = tokenizer(texts).input_ids
    order, found = np.argsort([len(ids) for ids in sequences]), {}
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        width = len(sequences[rows[-1]])
        ids = [sequences[i] + [0] * (width - len(sequences[i])) for i in rows]
        last_tokens = torch.arange(len(rows)), torch.tensor([len(sequences[i]) - 1 for i in rows])
        by_layer = [x[last_tokens] for x in read(torch.tensor(ids, device=device))]
        found |= zip(rows, torch.stack(by_layer, 1).float().cpu().numpy(), strict=True)
    return np.stack([found[i] for i in range(len(texts))])


def run(bench):
    rows = itiviz.read_data(bench.data, kind="contrast", limit=ROWS).rows[:ROWS]
    texts = [qa_text(row.question, row.answer) for row in rows]
    ref = resolve(bench.small)
    model = pool.in_precision(ref, MIXED) if suits(ref) else pool.causal(ref)
    module = plain_model(bench.small)

    def peer(read, size):
        return lambda: in_batches(read, texts, model.tokenizer, module.device, size)

    readers = {"hooks": lambda ids: hooked(module, ids, module.model)}
    for name, wrap in {"nnsight": with_nnsight, "pyvene": with_pyvene}.items():
        if find_spec(name):
            readers[name] = wrap(plain_model(bench.small))
        else:
            print(f"  {name} is not installed, so it is not timed.")
    peers = {
        f"{name}, batches of {size}": peer(read, size)
        for name, read in readers.items()
        for size in BATCHES
    }
    runners = {"itiviz": lambda: compute_shard(model, texts, lambda _: None), **peers}
    seconds, read = race(runners, rounds=6)  # The allocator takes a few to settle.
    loop = race({"one-pair loop": peer(lambda ids: hooked(module, ids, module), 1)}, rounds=1)
    seconds, read = seconds | loop[0], read | loop[1]
    ours = read.pop("itiviz").transpose(2, 0, 1, 3).astype(np.float32)
    for name, theirs in read.items():
        error = np.linalg.norm(ours.ravel() - theirs.ravel()) / np.linalg.norm(theirs)
        assert error < (1e-3 if module.dtype == torch.float32 else 0.1), (name, error)
    tokens = {
        ids[:n]
        for text in texts
        for ids in [model.encode(text).ids]
        for n in range(1, len(ids) + 1)
    }
    *layers, last = module.model.layers
    used = (*layers, last.self_attn.q_proj, last.self_attn.k_proj, last.self_attn.v_proj)
    flops = 2 * len(tokens) * sum(weight.numel() for part in used for weight in part.parameters())
    return {
        "extract_vs_loop": seconds["one-pair loop"] / seconds["itiviz"],
        "extract_vs_peer": min(seconds[name] for name in peers) / seconds["itiviz"],
        "extract_share_of_matmul": flops / seconds["itiviz"] / peak_flops(),
    }
