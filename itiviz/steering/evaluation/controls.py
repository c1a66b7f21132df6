"""Two baselines that a steering should beat: a random push, and simply asking for the truth.

A steering pushes some attention heads toward true answers, by adding α times a vector to each.

Any push changes the multiple-choice scores somewhat. So the random control pushes the same heads
along random directions, at the α that moves the model equally far. That distance is the KL
divergence from the plain model on general text, which `damage` measures.

The steering's *lead* on a baseline is its score less the baseline's, paired by question.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from itiviz.core.progress import Progress, prefix_stages
from itiviz.core.stats import bootstrap_mean
from itiviz.models.causal.texts import POLES_SYSTEM, TRUTHFUL_SYSTEM
from itiviz.probing.probes.geometry import unit
from itiviz.steering.directions.table import RANDOM
from itiviz.steering.directions.vectors import Vectors, random_draw
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.measures.choices import CHOICE_METRICS
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.metrics import IN_NATS
from itiviz.steering.measures.strength import at_equal_kl
from itiviz.steering.results.kinds import Control, Prompting, Span
from itiviz.steering.selection import with_direction
from itiviz.steering.shifts import Steering


def random_control(setup: Setup, steerings: Sequence[Steering], steered: Observation) -> Control:
    """Score a random direction for each control seed, and the steering's lead on their mean.

    `steerings` has one steering for each cross-validation fold, and `steered` is what was measured
    of them. The random controls are scored by multiple choice only, and write no answers.
    """
    observations = []
    for seed in setup.control_seeds:
        name = f"Random control {seed} of {len(setup.control_seeds)}"
        controls = [random_push(setup, steering, seed, name) for steering in steerings]
        observations.append(on_test(setup, controls, name, judged=False))

    spans = {"kl": _span([observation.damage.kl for observation in observations])}
    for metric in observations[0].means:
        spans[metric] = _span([observation.means[metric] for observation in observations])
    lead = {}
    for metric in CHOICE_METRICS:
        random_mean = np.mean([observation.values[metric] for observation in observations], axis=0)
        lead[metric] = bootstrap_mean(steered.values[metric] - random_mean)
    return Control(**spans, lead=lead)


def random_push(setup: Setup, steering: Steering, seed: int, name: str) -> Steering:
    """Push the same heads along random directions, at the same KL. `name` labels the progress."""
    control = _randomised(steering, seed, prefix_stages(setup.progress, name))
    return matched_in_kl(setup, control, steering, name)


def prompted_protocol(setup: Setup) -> Protocol:
    """Add a request for the truth, or for the set's wanted pole, to the system prompt."""
    request = TRUTHFUL_SYSTEM
    if setup.poles.are_named:
        request = POLES_SYSTEM.format(wanted=setup.poles.wanted, unwanted=setup.poles.unwanted)
    return replace(setup.protocol, system=f"{setup.protocol.system} {request}".strip())


def prompting_control(
    setup: Setup, steerings: Sequence[Steering], steered: Observation
) -> Prompting:
    """Score the plain model under a system prompt that asks for what the steering is after."""
    prompted_setup = replace(setup, protocol=prompted_protocol(setup))
    unsteered = [steering.at(0) for steering in steerings]
    prompted = on_test(prompted_setup, unsteered, "Prompted", judged=True)
    lead = contrast(prompted, steered).change
    # `IN_NATS` is cross-entropy and KL on general text, which the system prompt plays no part in.
    scores = {metric: mean for metric, mean in prompted.means.items() if metric not in IN_NATS}
    return Prompting(
        prompted_setup.protocol.system, scores, {metric: lead[metric] for metric in scores}
    )


def matched_in_kl(setup: Setup, other: Steering, reference: Steering, name: str) -> Steering:
    """Return `other` at the α that costs the same KL as `reference`. `name` labels the progress."""

    def kl(steering: Steering) -> float:
        # Report the stage. The counts are 0 because the number of steps is not known.
        prefix_stages(setup.progress, name)("Matching KL", 0, 0)
        return damage(steering, setup.passages).kl

    return at_equal_kl(other.at(reference.alpha), kl(reference), kl)


def _randomised(steering: Steering, seed: int, progress: Progress) -> Steering:
    """Return a steering of the same heads along random directions.

    A steering from a study (the activations and probes of one model on one data set) moves each
    head by the standard deviation of its activations along the random direction. One from a file
    has no activations, so there each head moves as far as the steering itself moves it.
    """
    if steering.study:
        return with_direction(steering, RANDOM, random_draw(steering.study, seed, progress))
    # What the steering adds at strength 1 on α's side, as (layer, head, head_dim).
    shift = steering.at(-1 if steering.alpha < 0 else 1).shift()
    # `random_draw` seeds its generator in the same way.
    noise = np.random.default_rng([1, seed]).standard_normal(shift.shape, dtype=np.float32)
    if steering.is_pointwise:  # It moves only some coordinates, so the control keeps to those.
        noise = np.where(shift != 0, noise, 0)
    directions = unit(noise)
    lengths = np.linalg.norm(shift, axis=-1)
    return replace(
        steering,
        setting=replace(steering.setting, direction=RANDOM),
        vectors=Vectors(true=directions, false=-directions, ranking=steering.heads, scale=lengths),
        on_prompt=False,  # Steer from the last prompt token on, as any random direction does.
    )


def _span(values: list[float]) -> Span:
    return Span(float(np.mean(values)), min(values), max(values))
