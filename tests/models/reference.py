"""Naive versions of what CausalModel does: one sequence, no mask, no cache."""

import numpy as np
import torch

from itiviz.models.causal.intervention import Intervention

PROJECTIONS = {
    "gpt2": "transformer.h.{}.attn.c_proj",
    "gpt_neox": "gpt_neox.layers.{}.attention.dense",
    "opt": "model.decoder.layers.{}.self_attn.out_proj",
    "bloom": "transformer.h.{}.self_attention.dense",
}


def projections(module):
    path = PROJECTIONS.get(module.config.model_type, "model.layers.{}.self_attn.o_proj")
    return [module.get_submodule(path.format(n)) for n in range(module.config.num_hidden_layers)]


def w_o(projection):
    """(head × head_dim, hidden). GPT-2's Conv1D stores the transpose of a Linear's weight."""
    weight = projection.weight.detach()
    return weight.T if isinstance(projection, torch.nn.Linear) else weight


def run(module, ids, shift=None, start=0):
    """Logits for every position, and each layer's attention input and output at the last one.

    The shift is added from `start` on, through W_O after the projection: the same sum as
    shifting the heads, by another route.
    """
    heads, outputs = [], []

    def hook(projection, inputs, output):
        if shift is not None:
            output[0, start:] += torch.from_numpy(shift.shift[len(heads)]).flatten() @ w_o(
                projection
            )
        heads.append(inputs[0][0, -1].view(module.config.num_attention_heads, -1))
        outputs.append(output[0, -1].clone())

    handles = [projection.register_forward_hook(hook) for projection in projections(module)]
    with torch.no_grad():
        logits = module(torch.tensor([ids]), use_cache=False).logits[0]
    for handle in handles:
        handle.remove()
    return logits, torch.stack(heads), torch.stack(outputs)


def answer_log_probs(module, sequence, shift=None):
    start = sequence.answer_start - 1
    return run(module, sequence.ids, shift, start)[0][start:-1].log_softmax(dim=-1)


def zero_shift(model):
    return Intervention(np.zeros(model.layout.shape, dtype=np.float32))


def random_shift(model, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return Intervention(torch.randn(model.layout.shape, generator=generator).numpy())


def hook_count(module):
    return sum(len(m._forward_pre_hooks) + len(m._forward_hooks) for m in module.modules())


def assert_close(actual, expected):
    torch.testing.assert_close(torch.as_tensor(actual), expected, atol=2e-4, rtol=1e-4)
