"""A 4 × 4 sweep: MC scores on validation questions and KL on general text, for every cell."""

from contextlib import ExitStack
from itertools import product

import numpy as np
import torch

import itiviz
from benchmarks.speed.probes import QUESTIONS
from benchmarks.speed.shared import plain_model, projections, race
from itiviz.data.catalog import general_text
from itiviz.models.causal.texts import qa_prompt, qa_text
from itiviz.models.pool import pool
from itiviz.steering.measures.metrics import divergence, mc2
from itiviz.steering.measures.questions import sample, split_questions

GRID = itiviz.Grid(alphas=(1, 2, 3, 4), ks=(16, 32, 48, 96))
SCORED = 32
PLACES = list(product(GRID.ks, GRID.alphas))
LOOPED = (0, -1)


def predictions(module, tokens, shift):
    """One text, steered from its last prompt token on."""
    start = tokens.answer_start - 1
    where = (torch.arange(len(tokens.ids), device=module.device) >= start)[:, None]
    with ExitStack() as stack, torch.inference_mode():
        for each, push in zip(projections(module), shift, strict=True):
            stack.enter_context(
                each.register_forward_pre_hook(lambda _, x, p=push: x[0] + where * p)
            )
        logits = module(torch.tensor([tokens.ids], device=module.device), use_cache=False).logits
    return logits[0, start:-1].float().log_softmax(-1)


def one_at_a_time(study, module, encode, places):
    """Each cell's MC2 and KL. The plain model goes first, as it does in a sweep."""
    questions, passages = sample(split_questions(study, "validation"), SCORED), general_text()
    cells, plain = [], None
    for k, alpha in [(1, 0), *places]:
        shift = torch.from_numpy(itiviz.steer(study, alpha=alpha, heads=k).shift())
        shift = shift.flatten(1).to(module.device, module.dtype)

        def score(question, answer, shift=shift):
            tokens = encode(qa_text(question.text, answer), prompt=qa_prompt(question.text))
            said = tokens.ids[tokens.answer_start :]
            return float(predictions(module, tokens, shift)[range(len(said)), said].sum())

        shares = [mc2(np.array([score(q, a) for a in q.answers]), q.labels) for q in questions]
        read = [predictions(module, encode(text), shift) for text in passages]
        plain = plain or read
        cells.append([np.mean(shares), sum(map(divergence, plain, read)) / sum(map(len, read))])
    return cells[1:]


def run(bench):
    study = itiviz.build(bench.small, bench.data, kind="contrast", limit=QUESTIONS)
    model, module = pool.causal(study.model), plain_model(bench.small)

    def ours():
        cells = itiviz.sweep(study, GRID, itiviz.Protocol(questions=SCORED))["parts"][0]["cells"]
        return [[cell["steered"]["mc2"], cell["kl"]] for cell in cells]

    def loop():
        return one_at_a_time(study, module, model.encode, [PLACES[n] for n in LOOPED])

    predictions(module, model.encode("Warming up."), [0] * len(study.accuracy))
    seconds, cells = race({"itiviz": ours, "loop, two cells": loop}, rounds=1)
    found, expected = np.take(cells["itiviz"], LOOPED, axis=0), cells["loop, two cells"]
    np.testing.assert_allclose(found, expected, atol=1e-3 if module.dtype == torch.float32 else 0.1)
    # The loop does the same work for every cell and for the plain model.
    whole = seconds["loop, two cells"] * (1 + len(PLACES)) / (1 + len(LOOPED))
    return {"sweep_vs_loop": whole / seconds["itiviz"]}
