"""The gradients that learning on `classroom` needs: every round of both offsets, thinned evenly."""

import torch

import itiviz
from benchmarks.speed.shared import answer_predictions, plain_model, race
from itiviz.data.catalog import CLASSROOM
from itiviz.models.causal.gradients import DifferentiableScorer
from itiviz.models.identity import resolve
from itiviz.models.pool import pool
from itiviz.steering.learning.loss_terms import LossTermBatches, objection_tokens
from itiviz.steering.learning.offsets import trained_layers
from itiviz.steering.learning.pairs import Pair
from itiviz.steering.learning.training import FALSE_ROUNDS, ROUNDS
from itiviz.steering.measures.questions import questions_of, sample

EVERY, BATCH = 12, 16


def looped(module, layers, items, shift):
    """Sorted, padded batches. It gives only the summed gradient, which is all that Adam needs."""
    shift = shift.clone().requires_grad_()
    items = sorted(items, key=lambda item: len(item.texts[0].ids))
    for start in range(0, len(items), BATCH):
        batch = items[start : start + BATCH]
        texts = [text for item in batch for text in item.texts]
        each = iter(answer_predictions(module, texts, dict(zip(layers, shift, strict=True))))
        sum(item.score([next(each) for _ in item.texts]) for item in batch).backward()
    return shift.grad


def run(bench):
    model, module = pool.with_gradients(resolve(bench.small)), plain_model(bench.small)
    questions = sample(questions_of(itiviz.read_data(CLASSROOM).rows), 1_024)
    pairs = [Pair(each.text, each.true[0], each.false[0]) for each in questions]
    batches = LossTermBatches(model, pairs, objection_tokens(model, pairs, ""), "")
    terms = (
        *map(batches.toward_true, range(ROUNDS)),
        *map(batches.toward_false, range(FALSE_ROUNDS)),
    )
    rounds = [[term.scored for term in each[::EVERY]] for each in terms]
    layers = trained_layers(model.layout.shape[0])
    shift = torch.full((len(layers), *model.layout.shape[1:]), 0.01)

    def ours():
        frozen = DifferentiableScorer(model, layers)
        return [sum(rows.sum(0) for _, rows in frozen.gradients(each, shift)) for each in rounds]

    seconds, found = race(
        {"itiviz": ours, "loop": lambda: [looped(module, layers, each, shift) for each in rounds]},
        rounds=1,
    )
    # In bfloat16, each side can be a tenth away from the float32 gradient.
    tolerance = 0.1 if module.dtype == torch.float32 else 0.25
    for own, expected in zip(found["itiviz"], found["loop"], strict=True):
        assert (own - expected).norm() < tolerance * expected.norm(), "The gradients differ."
    return {"learn_vs_loop": seconds["loop"] / seconds["itiviz"]}
