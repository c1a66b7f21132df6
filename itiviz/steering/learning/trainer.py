"""The loop that trains one offset: a vector that is added to a frozen model's heads.

A loss term asks that a score, such as log P(true answer) − log P(false answer) on one example,
reach a target. Its shortfall is the target minus the score. A KL penalty keeps the offset from
changing the model's predictions on ordinary text much. Each round

1. takes a batch of loss terms, and computes the gradient of each term's score;
2. takes one Gauss-Newton (linearised least-squares) step, with momentum;
3. updates a running mean of the offsets so far, because single rounds overshoot;
4. measures that mean's validation loss, and remembers the best mean.

Offsets are (layer, head, head_dim), in units of each coordinate's standard deviation. Nothing here
reads or writes a file: the caller saves the state after each round.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from itiviz.core.arrays import Arrays
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.causal.gradients import DifferentiableScorer, ScoredTexts
from itiviz.steering.learning import gauss_newton
from itiviz.steering.learning.loss_terms import LossTerm

LAST_STEP_SIZE = 0.04  # The largest root mean square of the last round's step.
PATIENCE = 4  # Training stops after this many rounds without a lower validation loss.
_MOMENTUM = 0.5
_NEWEST_SHARE = 0.5  # The newest offset's share in the running mean.


@dataclass(frozen=True)
class Objective:
    """What one offset is trained on, and for how long.

    Attributes:
        name: "true" or "false": the answers that the offset moves toward.
        progress_label: What the progress bar says meanwhile.
        train_terms: Gives the loss terms for a round's index.
        kl_samples: Gives, for a round's index, the texts on which KL divergence is penalised.
        validation_terms: The loss terms that choose the best round.
        kl_weight: What a nat of KL divergence costs, against the loss terms.
        max_rounds: Training stops after this many rounds at the latest.
        first_step_size: Limits the first step's root mean square. The limit falls linearly to
            `LAST_STEP_SIZE` in the last round.
        final_scale: Multiplies the offset once it is trained.
    """

    name: str
    progress_label: str
    train_terms: Callable[[int], list[LossTerm]]
    kl_samples: Callable[[int], list[ScoredTexts]]
    validation_terms: list[LossTerm]
    kl_weight: float
    max_rounds: int
    first_step_size: float
    final_scale: float = 1.0


@dataclass(frozen=True)
class TrainingState:
    """All that training needs in order to resume. Checkpoints store it under these field names.

    `mean` is the running mean of `offset`, and `losses` has its validation loss after each round.
    `best` is the mean that had the lowest loss.
    """

    offset: Tensor
    velocity: Tensor
    mean: Tensor
    best: Tensor
    losses: Tensor

    @staticmethod
    def starting_at(offset: Tensor) -> "TrainingState":
        velocity = torch.zeros_like(offset)
        return TrainingState(offset, velocity, mean=offset, best=offset, losses=torch.zeros(0))

    @staticmethod
    def from_arrays(arrays: Arrays) -> "TrainingState":
        names = [field.name for field in fields(TrainingState)]
        return TrainingState(**{name: torch.tensor(arrays[name]) for name in names})

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name).numpy() for field in fields(self)}


@dataclass(frozen=True)
class Trainer:
    """Trains one offset. `std` is (layer, head, head_dim): the activations' standard deviation."""

    model: DifferentiableScorer
    std: Tensor
    objective: Objective
    progress: Progress

    def is_finished(self, state: TrainingState) -> bool:
        """Return whether the rounds are used up, or the last `PATIENCE` brought no lower loss."""
        rounds_done = len(state.losses)
        if rounds_done >= self.objective.max_rounds:
            return True
        if rounds_done == 0:
            return False
        rounds_since_best = rounds_done - 1 - int(state.losses.argmin())
        return rounds_since_best >= PATIENCE

    def train_round(self, state: TrainingState) -> TrainingState:
        """Run the next round, and return the state after it."""
        objective = self.objective
        round_index = len(state.losses)
        terms = objective.train_terms(round_index)
        batch = [term.scored for term in terms] + objective.kl_samples(round_index)
        work_per_round = len(batch) + len(objective.validation_terms)

        def report(done_in_round: int) -> None:
            done = round_index * work_per_round + done_in_round
            self.progress(objective.progress_label, done, objective.max_rounds * work_per_round)

        scores, jacobian = self._scores_and_jacobian(batch, state.offset, report)
        # The KL texts come last in the batch. Only their gradients are used, not their scores.
        shortfalls, weights = _shortfalls_and_weights(terms, scores[: len(terms)])
        step = gauss_newton.kl_regularised_step(
            jacobian,
            shortfalls,
            weights,
            state.offset.flatten(),
            kl_weight=objective.kl_weight,
            max_rms=self._step_size(round_index),
        )
        velocity = _MOMENTUM * state.velocity + step.view_as(state.offset)
        offset = state.offset + velocity
        mean = offset if round_index == 0 else state.mean.lerp(offset, _NEWEST_SHARE)

        loss = self._validation_loss(mean, after_batch=lambda: report(len(batch)))
        losses = torch.cat([state.losses, loss[None]])
        best = mean if losses.argmin() == round_index else state.best
        return TrainingState(offset, velocity, mean, best, losses)

    def _step_size(self, round_index: int) -> float:
        first_and_last_round = (0, self.objective.max_rounds - 1)
        first_and_last_size = (self.objective.first_step_size, LAST_STEP_SIZE)
        return float(np.interp(round_index, first_and_last_round, first_and_last_size))

    def _scores_and_jacobian(
        self, batch: Sequence[ScoredTexts], offset: Tensor, report: Callable[[int], None]
    ) -> tuple[Tensor, Tensor]:
        """Return the scores under this offset as (item,), and their gradients as (item, offset).

        The model is given `offset * std`, so by the chain rule the gradients gain that factor too.
        """
        scores = torch.empty(len(batch))
        jacobian = torch.empty(len(batch), offset.numel())
        done = 0
        report(done)
        for new_scores, gradients in self.model.gradients(batch, offset * self.std):
            end = done + len(new_scores)
            scores[done:end] = new_scores
            jacobian[done:end] = (gradients * self.std).flatten(1)
            done = end
            report(done)
        if not jacobian.sum().isfinite():
            raise ItivizError("This model's gradients overflow. Try ITIVIZ_DEVICE=cpu.")
        return scores, jacobian

    def _validation_loss(self, offset: Tensor, after_batch: Callable[[], None]) -> Tensor:
        """Return the loss under this offset. `after_batch` may raise, to cancel the work."""
        terms = self.objective.validation_terms
        scores = []
        for new_scores in self.model.scores([term.scored for term in terms], offset * self.std):
            scores.append(new_scores)
            after_batch()
        shortfalls, weights = _shortfalls_and_weights(terms, torch.cat(scores))
        return gauss_newton.shortfall_loss(shortfalls, weights)


def _shortfalls_and_weights(terms: Sequence[LossTerm], scores: Tensor) -> tuple[Tensor, Tensor]:
    targets = torch.tensor([term.target for term in terms])
    weights = torch.tensor([term.weight for term in terms])
    return targets - scores, weights
