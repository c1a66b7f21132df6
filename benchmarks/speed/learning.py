"""The gradients that learning an offset needs, for all its rounds on a sample of its lessons."""

import torch

import itiviz
from benchmarks.speed.shared import answer_predictions, plain_model, race
from itiviz.data.catalog import CLASSROOM
from itiviz.models.causal.gradients import Differentiable
from itiviz.models.pool import pool
from itiviz.steering.learning.lessons import Course, openers
from itiviz.steering.learning.offsets import trained_layers
from itiviz.steering.learning.pairs import pairs_of
from itiviz.steering.learning.training import ROUNDS

QUESTIONS, EVERY, BATCH = 200, 8, 16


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
    study = itiviz.build(bench.small, CLASSROOM, limit=QUESTIONS)
    model, module = pool.with_gradients(study.model), plain_model(bench.small)
    pairs, layers = pairs_of(study, "train"), trained_layers(len(study.accuracy))
    course = Course(model, pairs, openers(model, pairs, ""), "")
    rounds = [[lesson.scored for lesson in course.toward_true(n)[::EVERY]] for n in range(ROUNDS)]
    shift = torch.full((len(layers), *model.layout.shape[1:]), 0.01)

    def ours():
        frozen = Differentiable(model, layers)
        return [sum(rows.sum(0) for _, rows in frozen.gradients(each, shift)) for each in rounds]

    seconds, found = race(
        {"itiviz": ours, "loop": lambda: [looped(module, layers, each, shift) for each in rounds]},
        rounds=1,
    )
    for own, expected in zip(found["itiviz"], found["loop"], strict=True):
        assert (own - expected).norm() < 0.1 * expected.norm(), "The gradients differ."
    return {"learn_vs_loop": seconds["loop"] / seconds["itiviz"]}
