"""Making a steering: choosing the attention heads to shift, and the vectors to shift them by.

A steering adds α times a vector to the output of each chosen head. It is made from a *study*, which
holds, for every head of one model, a probe (a linear classifier of true and false answers) and
vectors found by several methods, called *directions*. The default direction, mass-mean, runs from
the false answers' mean activation to the true answers'. "Learned offsets" are a direction whose
vectors are trained by optimisation.

The steps follow Inference-Time Intervention (Li et al. 2023):

1. Take the direction's vector for each head.
2. Rank the heads: by their probes' accuracy, by the size of their learned offsets, or by their
   *effect*, which is how much steering that head alone makes the model prefer true answers.
3. Keep the top K. The user may instead name the heads, or take them all.

The point-wise selection ("points") replaces step 3. It keeps the K × head_dim most important single
coordinates, whichever heads they are in.
"""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import get_args

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Head, Study
from itiviz.steering.directions import pointwise
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN, DirectionName, is_trained
from itiviz.steering.directions.vectors import Vectors
from itiviz.steering.effects.estimates import load_or_estimate_effects
from itiviz.steering.learning.offsets import trained_layers
from itiviz.steering.learning.shipped import shipped_gate
from itiviz.steering.setting import Ranking, Selection, Setting, check_ranking
from itiviz.steering.shifts import Steering

HeadChoice = int | Head | Iterable[str | tuple[int, int]] | None
"""A number K of top heads, or heads given as "L12H3" or (layer, head). None is the default K."""


def select(
    study: Study,
    choice: HeadChoice,
    direction: DirectionName = MASS_MEAN,
    selection: Selection = "heads",
    progress: Progress = silent,
    ranking: Ranking = "accuracy",
) -> Steering:
    """Return a steering of the study at α = 0.

    A direction or a ranking that is fitted on first use is fitted here. Learned offsets are not
    trained here, so that moving a slider never starts minutes of training.
    """
    limits.check_choice("direction", direction, DIRECTIONS)
    limits.check_choice("selection", selection, get_args(Selection))
    is_picked = isinstance(choice, Iterable)
    if is_picked and selection != "heads":
        raise ItivizError(f"Heads cannot be named when the selection is {selection}.")
    check_ranking(ranking, has_top_k=selection == "heads" and not is_picked)

    head_count = study.accuracy.size  # `accuracy` is a (layer, head) array.
    default = default_k(study, direction)
    if selection == "all":
        choice = head_count
    elif choice is None:
        choice = default
    # Unless the user named the heads, this only checks and counts them. They are ranked below.
    heads = chosen_heads(study, choice)
    k = len(heads)
    if k == head_count:  # Every ranking gives the same heads.
        ranking = "accuracy"

    vectors = DIRECTIONS[direction].vectors(study, progress)
    if ranking == "effect":
        effects = load_or_estimate_effects(study, progress)
        vectors = replace(vectors, ranking=effects.ranking(direction, vectors))

    if selection == "points":
        coordinates = _top_coordinates(study, direction, vectors, k, progress)
        vectors = on_coordinates(vectors, coordinates)
        heads = _heads_holding(coordinates)
    elif not is_picked:
        heads = vectors.top_heads(k)
        selection = "all" if k == head_count else "heads"

    setting = Setting(
        alpha=0.0,
        k=k,
        direction=direction,
        selection="picked" if is_picked else selection,
        heads=tuple(str(head) for head in heads),
        ranking=ranking,
    )
    gate = shipped_gate(study.model, vectors) if is_trained(direction) else None
    on_prompt = DIRECTIONS[direction].on_prompt
    return Steering(study.model, setting, vectors, on_prompt, study, gate=gate)


def default_k(study: Study, direction: DirectionName = MASS_MEAN) -> int:
    """Return the default number of heads to steer.

    It is a fifth of the model's heads, because fewer hardly change how it answers the validation
    questions. Learned offsets are trained only in the middle layers, and use every head there.
    """
    if is_trained(direction):
        layers, heads_per_layer = study.accuracy.shape
        return len(trained_layers(layers)) * int(heads_per_layer)
    return max(1, round(study.accuracy.size / 5))


def chosen_heads(study: Study, choice: HeadChoice) -> tuple[Head, ...]:
    """Return the named heads, checked against the study's model, or the K most accurate."""
    if choice is None:
        return study.top_heads(default_k(study))
    if not isinstance(choice, Iterable):
        return study.top_heads(choice)
    # A pair of numbers is one (layer, head), and not a list of two heads.
    if isinstance(choice, tuple) and len(choice) == 2 and isinstance(choice[0], Integral):
        return (study.checked(Head(*choice)),)
    if isinstance(choice, str):
        choice = choice.replace(",", " ").split()
    heads = [study.checked(head) for head in choice]
    if not heads:
        raise ItivizError("Choose at least one head.")
    return tuple(dict.fromkeys(heads))


def select_alike(steering: Steering, study: Study, progress: Progress = silent) -> Steering:
    """Make a steering with the same options from another study, such as a cross-validation fold.

    Heads that the user named are kept. Otherwise the other study ranks its own top K.
    """
    choice = steering.heads if steering.is_picked else steering.k
    ranking = steering.setting.ranking
    alike = select(study, choice, steering.direction, steering.selection, progress, ranking)
    return alike.at(steering.alpha)


def with_direction(steering: Steering, direction: DirectionName, vectors: Vectors) -> Steering:
    """Keep a study's steering on the same heads and at the same α, but push along other vectors."""
    if steering.is_pointwise:
        study = steering.require_study()
        coordinates = _top_coordinates(study, direction, vectors, steering.k, silent)
        vectors = on_coordinates(vectors, coordinates)
    return replace(
        steering,
        setting=replace(steering.setting, direction=direction),
        vectors=vectors,
        on_prompt=DIRECTIONS[direction].on_prompt,
    )


def on_coordinates(vectors: Vectors, coordinates: Booleans) -> Vectors:
    """Zero the vectors outside a (layer, head, head_dim) mask.

    `vectors.true` is added for a positive α, and `vectors.false` for a negative one.
    """
    return replace(vectors, true=vectors.true * coordinates, false=vectors.false * coordinates)


def _top_coordinates(
    study: Study, direction: DirectionName, vectors: Vectors, k: int, progress: Progress
) -> Booleans:
    """Mark the K × head_dim most important coordinates, in a (layer, head, head_dim) mask.

    With learned offsets, a coordinate's importance is its size in the offsets toward true and
    toward false together. Other directions use its weight in one probe that reads all heads.
    """
    if is_trained(direction):
        importance = np.hypot(vectors.true, vectors.false)
    else:
        importance = pointwise.importance(study, progress)
    return pointwise.largest(importance, k)


def _heads_holding(coordinates: Booleans) -> tuple[Head, ...]:
    """Return the heads that have at least one marked coordinate."""
    places = np.argwhere(coordinates.any(axis=-1)).tolist()
    return tuple(Head(layer, head) for layer, head in places)
