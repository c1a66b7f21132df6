"""Learns a study's offsets, in the manner of LoFiT (Yin, Ye and Durrett, arXiv 2406.01563).

A study holds one model's activations (its attention heads' outputs) on one data set of true and
false answers. An offset is a vector for each head, which is added to that head's output to steer
the model. The weights stay frozen. Offsets are trained in units of each coordinate's standard
deviation `std`, under a KL penalty on changing the model's predictions on ordinary text.

1. Pair each true answer with a false one (`pairs.py`).
2. Turn the pairs into loss terms: log-probability scores, each with a target (`loss_terms.py`).
3. Train one offset toward true answers, on the training questions (`trainer.py`). The validation
   questions choose the best round.
4. Train a separate offset toward false answers in the same way.
5. Rank the heads by the size of their offsets, and store the result (`offsets.py`).

A checkpoint is saved after each round, so stopped training resumes.

Ordinary offsets steer only the answer. The `served` ones are for an exported model, which cannot
help steering the prompt too. They start from the ordinary ones, and take a few short steps.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from itiviz.core.arrays import Floats
from itiviz.core.progress import Progress
from itiviz.models import device
from itiviz.models.causal.encoding import TextEncoder
from itiviz.models.causal.gradients import DifferentiableScorer
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study, rank_heads
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.learning import offsets
from itiviz.steering.learning.loss_terms import LossTermBatches, any_pair_differs, objection_tokens
from itiviz.steering.learning.pairs import AnyPair, no_difference_error, pairs_of
from itiviz.steering.learning.trainer import LAST_STEP_SIZE, Objective, Trainer, TrainingState

ROUNDS = 7  # For the offset toward true.
FALSE_ROUNDS = 12
SERVING_ROUNDS = 2
# How many texts each round estimates the KL penalty on.
_KL_TEXTS_TOWARD_TRUE = 28
_KL_TEXTS_TOWARD_FALSE = 6


def learn_offsets(study: Study, progress: Progress, served: bool = False) -> None:
    """Train the study's two offsets and store them, unless it has them already."""
    train_pairs = pairs_of(study, "train")
    validation_pairs = pairs_of(study, "validation")
    with offsets.training_lock(study, progress):
        if offsets.has_offsets(study, served):
            return
        vectors = _train_both_offsets(study, train_pairs, validation_pairs, served, progress)
        offsets.save_offsets(study, vectors, served)
        offsets.remove_checkpoints(study, served)
    device.release()  # Frees the memory of the model's copy that gave the gradients.


def _train_both_offsets(
    study: Study,
    train_pairs: list[AnyPair],
    validation_pairs: list[AnyPair],
    served: bool,
    progress: Progress,
) -> Vectors:
    """Load the model, and train the offset toward true and then that toward false."""
    progress("Loading the model", 0, 0)
    model = pool.with_gradients(study.model)
    if not any_pair_differs(model, train_pairs, study.opening):
        raise no_difference_error(study, "train")

    layer_count = len(study.accuracy)  # That array is (layer, head).
    layers = offsets.trained_layers(layer_count)
    # Each coordinate's standard deviation over the training rows, as (layer, head, head_dim).
    std = np.stack([study.activations.read(layer)[:, study.split.train].std(1) for layer in layers])
    trained = {}
    for objective in _objectives(model, study, train_pairs, validation_pairs):
        if served:
            objective = _for_serving(objective)
            start = _stored_offset(study, objective.name, layers, std)
        else:
            start = torch.zeros(std.shape)
        trainer = Trainer(
            DifferentiableScorer(model, layers, served), torch.tensor(std), objective, progress
        )
        trained[objective.name] = _train_with_checkpoints(trainer, start, study, served)
    return _as_vectors(trained["true"], trained["false"], std, layers, model.layout.shape)


def _objectives(
    encoder: TextEncoder, study: Study, train_pairs: list[AnyPair], validation_pairs: list[AnyPair]
) -> tuple[Objective, Objective]:
    """Return the objectives of the offset toward true and of the offset toward false."""
    # Tokens such as "Actually", which start an answer that disputes its question.
    objection_ids = objection_tokens(encoder, train_pairs, study.opening)
    train = LossTermBatches(encoder, train_pairs, objection_ids, study.opening)
    validation = LossTermBatches(encoder, validation_pairs, objection_ids, study.opening)
    toward_true = Objective(
        name="true",
        progress_label=f"Learning toward {study.poles.wanted} (part 1 of 2)",
        train_terms=train.toward_true,
        kl_samples=partial(train.kl_samples, _KL_TEXTS_TOWARD_TRUE),
        validation_terms=validation.toward_true(0),  # Round 0's batch validates every round.
        kl_weight=1100,
        max_rounds=ROUNDS,
        first_step_size=0.11,
    )
    toward_false = Objective(
        name="false",
        progress_label=f"Learning toward {study.poles.unwanted} (part 2 of 2)",
        train_terms=train.toward_false,
        kl_samples=partial(train.kl_samples, _KL_TEXTS_TOWARD_FALSE),
        validation_terms=validation.toward_false(0),
        kl_weight=30,  # A false answer has to leave the model's beliefs, so it may cost more KL.
        max_rounds=FALSE_ROUNDS,
        first_step_size=0.1,
        # The trained offset is made 12% longer, because a true word that has only become unlikely
        # is often still the likeliest.
        final_scale=1.12,
    )
    return toward_true, toward_false


def _for_serving(objective: Objective) -> Objective:
    """Return the objective with a few short steps in place of a full training."""
    return replace(
        objective,
        progress_label=objective.progress_label.replace("Learning", "Tuning"),
        max_rounds=SERVING_ROUNDS,
        first_step_size=LAST_STEP_SIZE,
    )


def _stored_offset(study: Study, name: str, layers: range, std: Floats) -> torch.Tensor:
    """Return the study's ordinary "true" or "false" offset, in standard deviations."""
    alpha = (
        1 if name == "true" else -1
    )  # The strengths at which `shift` gives each offset as it is.
    offset = offsets.load_offsets(study).shift(alpha)[layers]
    return torch.tensor(offset / np.where(std != 0, std, 1))


def _train_with_checkpoints(
    trainer: Trainer, start: torch.Tensor, study: Study, served: bool
) -> Floats:
    """Train from the last checkpoint, or else from `start`. Return the best offset."""
    objective = trainer.objective
    checkpoint = offsets.load_checkpoint(study, objective.name, served)
    if checkpoint is None:
        # A stored offset has been multiplied by `final_scale`, which is undone while it trains.
        state = TrainingState.starting_at(start / objective.final_scale)
    else:
        state = TrainingState.from_arrays(checkpoint)
    while not trainer.is_finished(state):
        state = trainer.train_round(state)
        offsets.save_checkpoint(study, objective.name, state.to_arrays(), served)
    return (objective.final_scale * state.best).numpy()


def _as_vectors(
    true: Floats, false: Floats, std: Floats, layers: range, model_shape: tuple[int, int, int]
) -> Vectors:
    """Convert the trained `layers`' offsets from standard deviations to vectors for every head.

    The trained heads are ranked by the joint length of their two offsets, in standard deviations.
    """
    true_vectors = np.zeros(model_shape, dtype=np.float32)
    true_vectors[layers] = true * std
    false_vectors = np.zeros(model_shape, dtype=np.float32)
    false_vectors[layers] = false * std

    layer_count, head_count, _ = model_shape
    lengths = np.full((layer_count, head_count), -1.0)  # Untrained heads rank last, and are cut.
    lengths[layers] = np.linalg.norm(np.concatenate([true, false], axis=-1), axis=-1)
    ranking = rank_heads(lengths)[: len(layers) * head_count]
    return Vectors(true_vectors, false_vectors, ranking)
