"""Two baselines that a steering should beat: a random push, and simply asking for the truth.

Any push changes the scores somewhat. So the random control pushes the same heads along random
directions, at the α that moves the model equally far. That distance is the KL divergence from the
plain model on general text.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from itiviz.core.progress import Progress, prefix_stages
from itiviz.core.stats import bootstrap_mean
from itiviz.models.causal.texts import TRUTHFUL_SYSTEM
from itiviz.probing.probes.geometry import unit
from itiviz.steering.directions.table import RANDOM
from itiviz.steering.directions.vectors import Vectors, random_draw
from itiviz.steering.evaluation.outcomes import Observation, contrast, on_test
from itiviz.steering.evaluation.setup import Setup
from itiviz.steering.measures.choices import CHOICE_METRICS
from itiviz.steering.measures.damage import damage
from itiviz.steering.measures.metrics import IN_NATS
from itiviz.steering.measures.strength import at_equal_kl
from itiviz.steering.results.kinds import Control, Prompting, Span
from itiviz.steering.selection import with_direction
from itiviz.steering.shifts import Steering

CONTROL_SEEDS = (1, 2, 3, 4, 5)


def random_control(setup: Setup, steerings: Sequence[Steering], steered: Observation) -> Control:
    """Score five random directions, and the steering's lead on their mean.

    `steerings` has one steering for each fold, and `steered` is what was measured of them.
    """
    observations = []
    for seed in CONTROL_SEEDS:
        name = f"Random control {seed} of {len(CONTROL_SEEDS)}"
        controls = []
        for steering in steerings:
            control = _randomised(steering, seed, prefix_stages(setup.progress, name))
            controls.append(matched_in_kl(setup, control, steering, name))
        observations.append(on_test(setup, controls, name, judged=False))

    spans = {"kl": _span([observation.damage.kl for observation in observations])}
    for metric in observations[0].means:
        spans[metric] = _span([observation.means[metric] for observation in observations])
    lead = {}
    for metric in CHOICE_METRICS:
        random_mean = np.mean([observation.values[metric] for observation in observations], axis=0)
        lead[metric] = bootstrap_mean(steered.values[metric] - random_mean)
    return Control(**spans, lead=lead)


def prompting_control(
    setup: Setup, steerings: Sequence[Steering], steered: Observation
) -> Prompting:
    """Score the plain model under a system prompt that asks for the truth."""
    system = f"{setup.protocol.system} {TRUTHFUL_SYSTEM}".strip()
    prompted_setup = replace(setup, protocol=replace(setup.protocol, system=system))
    unsteered = [steering.at(0) for steering in steerings]
    prompted = on_test(prompted_setup, unsteered, "Prompted", judged=True)
    lead = contrast(prompted, steered).change
    scores = {metric: mean for metric, mean in prompted.means.items() if metric not in IN_NATS}
    return Prompting(system, scores, {metric: lead[metric] for metric in scores})


def matched_in_kl(setup: Setup, other: Steering, reference: Steering, name: str) -> Steering:
    """Return `other` at the α that costs the same KL as `reference`. `name` labels the progress."""

    def kl(steering: Steering) -> float:
        prefix_stages(setup.progress, name)("Matching KL", 0, 0)
        return damage(steering, setup.passages).kl

    return at_equal_kl(other.at(reference.alpha), kl(reference), kl)


def _randomised(steering: Steering, seed: int, progress: Progress) -> Steering:
    """Return a steering of the same heads along random directions.

    With a study, each head moves by the standard deviation of its activations along its direction.
    A file holds no activations, so there each head moves as far as the steering moves it.
    """
    if steering.study:
        return with_direction(steering, RANDOM, random_draw(steering.study, seed, progress))
    shift = steering.at(-1 if steering.alpha < 0 else 1).shift()
    noise = np.random.default_rng([1, seed]).standard_normal(shift.shape, dtype=np.float32)
    if steering.is_pointwise:
        noise = np.where(shift != 0, noise, 0)
    directions = unit(noise)
    lengths = np.linalg.norm(shift, axis=-1)
    return replace(
        steering,
        setting=replace(steering.setting, direction=RANDOM),
        vectors=Vectors(directions, -directions, steering.heads, lengths),
        on_prompt=False,
    )


def _span(values: list[float]) -> Span:
    return Span(float(np.mean(values)), min(values), max(values))
