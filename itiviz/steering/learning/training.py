"""Learning a study's offsets, round by round. Each round is saved, so stopped work resumes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from itiviz.cache import locks, tensors
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models import device
from itiviz.models.causal.gradients import DifferentiableScorer, ScoredTexts
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study, rank_heads
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.learning import steps
from itiviz.steering.learning.lessons import Course, Lesson, any_differ, openers
from itiviz.steering.learning.offsets import (
    checkpoint_path,
    has_offsets,
    load_offsets,
    save_offsets,
    trained_layers,
)
from itiviz.steering.learning.outdated import are_offsets_outdated, with_revision
from itiviz.steering.learning.pairs import nothing_differs, pairs_of

ROUNDS, FALSE_ROUNDS, SERVING_ROUNDS, PATIENCE = 7, 12, 2, 4
_LAST_STEP, _MOMENTUM = 0.04, 0.5


@dataclass(frozen=True)
class _Side:
    """What one offset learns from. `stiffness` is what a nat of KL costs, against the lessons."""

    name: str
    stage: str
    lessons: Callable[[int], list[Lesson]]
    validation: list[Lesson]
    steady: Callable[[int], list[ScoredTexts]]
    stiffness: float
    rounds: int
    first_step: float
    stretch: float = 1.0


@dataclass(frozen=True)
class _State:
    """Offsets are in units of each coordinate's standard deviation. `losses` has one a round.

    Single rounds overshoot, so it is their running `mean` that is validated and may become `best`.
    """

    offset: Tensor
    velocity: Tensor
    mean: Tensor
    best: Tensor
    losses: Tensor

    def is_done(self, most: int) -> bool:
        rounds = len(self.losses)
        return rounds >= most or (rounds > 0 and rounds - int(self.losses.argmin()) > PATIENCE)


def learn_offsets(study: Study, progress: Progress, served: bool = False) -> None:
    """From the training questions. The validation questions choose the round that is kept.

    The `served` ones start from the study's ordinary offsets, and take a few short steps.
    """
    train, validation = (pairs_of(study, part) for part in ("train", "validation"))
    key = f"learn-{fingerprint(str(study.folder))}"
    with locks.locked(key, lambda: progress("Waiting for the same training elsewhere", 0, 0)):
        if has_offsets(study, served):
            return
        progress("Loading the model", 0, 0)
        model, layers = pool.with_gradients(study.model), trained_layers(len(study.accuracy))
        if not any_differ(model, train, study.opening):
            raise nothing_differs(study, "train")
        starts = openers(model, train, study.opening)
        sides = _sides(
            *(Course(model, each, starts, study.opening) for each in (train, validation))
        )
        spread = np.stack([study.activations.read(n)[:, study.split.train].std(1) for n in layers])
        checkpoints = [checkpoint_path(study, side.name, served) for side in sides]
        for checkpoint in filter(tensors.is_intact, checkpoints):
            if are_offsets_outdated(study, tensors.read(checkpoint)):
                checkpoint.unlink()
        frozen = partial(DifferentiableScorer, model, layers, served)
        trainers = [_Trainer(frozen(), torch.tensor(spread), side, progress) for side in sides]
        before = [torch.zeros(spread.shape)] * 2
        if served:
            trainers = [replace(each, side=_for_serving(each.side)) for each in trainers]
            shifts = (load_offsets(study).shift(alpha)[layers] for alpha in (1, -1))
            before = [torch.tensor(each / np.where(spread, spread, 1)) for each in shifts]
        learned = [trainers.pop(0).run(*each) for each in zip(checkpoints, before, strict=True)]
        save_offsets(study, _offsets(learned, spread, layers, model.layout.shape), served)
        for checkpoint in checkpoints:
            checkpoint.unlink()
    del model, frozen
    device.release()


def _sides(course: Course, held: Course) -> tuple[_Side, _Side]:
    """A false answer has to leave the model's beliefs, so that offset may cost more KL.

    It is also stretched: a true word that is merely made unlikely is often still the likeliest.
    """
    true = course.toward_true, held.toward_true(0), partial(course.steady, 28)
    false = course.toward_false, held.toward_false(0), partial(course.steady, 6)
    return (
        _Side(
            "true",
            "Learning toward true (part 1 of 2)",
            *true,
            stiffness=1100,
            rounds=ROUNDS,
            first_step=0.11,
        ),
        _Side(
            "false",
            "Learning toward false (part 2 of 2)",
            *false,
            stiffness=30,
            rounds=FALSE_ROUNDS,
            first_step=0.1,
            stretch=1.12,
        ),
    )


def _for_serving(side: _Side) -> _Side:
    stage = side.stage.replace("Learning", "Tuning")
    return replace(side, stage=stage, rounds=SERVING_ROUNDS, first_step=_LAST_STEP)


def _offsets(
    learned: Sequence[Floats], spread: Floats, layers: range, shape: tuple[int, int, int]
) -> Vectors:
    """Heads are ranked by the size of their two offsets, in standard deviations."""
    shifts, size = np.zeros((2, *shape), dtype=np.float32), np.full(shape[:2], -1.0)
    shifts[:, layers] = np.stack(learned) * spread
    size[layers] = np.linalg.norm(np.concatenate(learned, axis=-1), axis=-1)
    return Vectors(shifts[0], shifts[1], rank_heads(size)[: len(layers) * shape[1]])


@dataclass(frozen=True)
class _Trainer:
    model: DifferentiableScorer
    spread: Tensor
    side: _Side
    progress: Progress

    def run(self, checkpoint: Path, start: Tensor) -> Floats:
        start = start / self.side.stretch
        state = _State(start, torch.zeros_like(start), start, start, torch.zeros(0))
        if tensors.is_intact(checkpoint):
            saved = tensors.read(checkpoint)
            state = _State(**{f.name: torch.tensor(saved[f.name]) for f in fields(state)})
        while not state.is_done(self.side.rounds):
            state = self._round(state)
            arrays = {f.name: getattr(state, f.name).numpy() for f in fields(state)}
            tensors.write(checkpoint, with_revision(arrays))
        return (self.side.stretch * state.best).numpy()

    def _round(self, state: _State) -> _State:
        number, side = len(state.losses), self.side
        lessons, steady = side.lessons(number), side.steady(number)
        items = [*(lesson.scored for lesson in lessons), *steady]
        total = len(items) + len(side.validation)

        def advance(done: int) -> None:
            self.progress(side.stage, number * total + done, side.rounds * total)

        scores, rows = self._gradients(items, state.offset, advance)
        length = float(np.interp(number, (0, side.rounds - 1), (side.first_step, _LAST_STEP)))
        step = steps.step(lessons, scores, rows, state.offset.flatten(), side.stiffness, length)
        velocity = _MOMENTUM * state.velocity + step.view_as(state.offset)
        offset = state.offset + velocity
        mean = state.mean.lerp(offset, 0.5) if number else offset
        losses = torch.cat([state.losses, self._loss(mean, partial(advance, len(items)))[None]])
        best = mean if losses.argmin() == number else state.best
        return _State(offset, velocity, mean, best, losses)

    def _gradients(
        self, items: Sequence[ScoredTexts], offset: Tensor, advance: Callable[[int], None]
    ) -> tuple[Tensor, Tensor]:
        scores, rows, done = torch.empty(len(items)), torch.empty(len(items), offset.numel()), 0
        advance(done)
        for some, gradients in self.model.gradients(items, offset * self.spread):
            batch = slice(done, done := done + len(some))
            scores[batch], rows[batch] = some, (gradients * self.spread).flatten(1)
            advance(done)
        if not rows.sum().isfinite():
            raise ItivizError("This model's gradients overflow. Try ITIVIZ_DEVICE=cpu.")
        return scores, rows

    def _loss(self, offset: Tensor, alive: Callable[[], None]) -> Tensor:
        held, scores = self.side.validation, []
        for some in self.model.scores([lesson.scored for lesson in held], offset * self.spread):
            scores.append(some)
            alive()
        return steps.loss(held, torch.cat(scores))
