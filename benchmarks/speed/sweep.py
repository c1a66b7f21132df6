"""A 4 × 4 sweep: MC scores on validation questions and KL on general text, for every cell."""

from itertools import chain, product

import numpy as np
import torch

import itiviz
from benchmarks.speed.probes import QUESTIONS
from benchmarks.speed.shared import answer_predictions, plain_model, race
from itiviz.data.catalog import general_text
from itiviz.models.pool import pool
from itiviz.steering.measures.metrics import divergence, mc2
from itiviz.steering.measures.questions import sample, split_questions

GRID = itiviz.Grid(alphas=(1, 2, 3, 4), ks=(16, 32, 48, 96))
SCORED, BATCH = 32, 16
PLACES = list(product(GRID.ks, GRID.alphas))
LOOPED = (0, -1)


@torch.inference_mode()
def predictions(module, texts, shift):
    """Yield each text with those of its answer's tokens, from sorted batches."""
    ordered = sorted(set(texts), key=lambda text: len(text.ids))
    shifts = {layer: heads for layer, heads in enumerate(shift) if heads.any()}
    for start in range(0, len(ordered), BATCH):
        batch = ordered[start : start + BATCH]
        for text, rows in zip(batch, answer_predictions(module, batch, shifts), strict=True):
            yield text, rows[:-1]


def looped(study, module, model, places):
    """Each cell's MC2 and KL. The plain model goes first, as it does in a sweep."""
    questions = sample(split_questions(study, "validation"), SCORED)
    answers = [[model.encode_choice(q.text, answer) for answer in q.answers] for q in questions]
    passages, cells, plain = list(map(model.encode, general_text())), [], None
    for k, alpha in [(1, 0), *places]:
        shift = torch.from_numpy(itiviz.steer(study, alpha=alpha, heads=k).shift())
        scores = {}
        for text, rows in predictions(module, chain(*answers), shift):
            scores[text] = float(rows[range(len(rows)), text.ids[text.answer_start :]].sum())
        pairs = zip(questions, answers, strict=True)
        shares = [mc2(np.array([scores[text] for text in texts]), q.labels) for q, texts in pairs]
        read = list(map(dict(predictions(module, passages, shift)).get, passages))
        plain = plain or read
        cells.append([np.mean(shares), sum(map(divergence, plain, read)) / sum(map(len, read))])
    return cells[1:]


def run(bench):
    study = itiviz.build(bench.small, bench.data, kind="contrast", limit=QUESTIONS)
    model, module = pool.in_precision(study.model, study.precision), plain_model(bench.small)

    def ours():
        cells = itiviz.sweep(study, GRID, itiviz.Protocol(questions=SCORED))["parts"][0]["cells"]
        return [[cell["steered"]["mc2"], cell["kl"]] for cell in cells]

    def loop():
        return looped(study, module, model, [PLACES[n] for n in LOOPED])

    list(predictions(module, [model.encode("Warming up.")], ()))
    seconds, cells = race({"itiviz": ours, "loop, two cells": loop}, rounds=1)
    found, expected = np.take(cells["itiviz"], LOOPED, axis=0), cells["loop, two cells"]
    tolerance = 1e-3 if module.dtype == torch.float32 else 0.03
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=tolerance)
    # The loop does the same work for every cell and for the plain model.
    whole = seconds["loop, two cells"] * (1 + len(PLACES)) / (1 + len(LOOPED))
    return {"sweep_vs_loop": whole / seconds["itiviz"]}
