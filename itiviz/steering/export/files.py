"""Writing a steering to a small file, reading it back, and matching it with a saved study.

A *steering* adds a vector, its *shift*, to each of K attention heads, scaled by a strength α. It
comes from a *study*, which fitted vectors to one model on one data set by several methods, called
*directions*. The file holds the shift, so it works without the study. `file_format.py` describes
the layout. Below, an argument named `file` is a steering that was read from a file.
"""

import os
from dataclasses import replace

import numpy as np

from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering import declining
from itiviz.steering.directions.table import DIRECTIONS
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.export import custom, file_format, hub
from itiviz.steering.measures import strength
from itiviz.steering.selection import select
from itiviz.steering.setting import is_custom
from itiviz.steering.shifts import FileOrigin, Steering


def file_bytes(steering: Steering, decline_below: float | None = None) -> bytes:
    """Return the contents of a steering's file."""
    return file_format.encode(as_file(steering, decline_below))


def as_file(steering: Steering, decline_below: float | None = None) -> Steering:
    """Return the steering with all that its file records.

    This loads the model to measure two things that the file records: the KL divergence that the
    steering causes, and the model's signature, a few activations by which it is recognised.

    The file also gets the probe that gives the confidence in an answer, if the model has one.
    `decline_below` replaces that probe's threshold.
    """
    from itiviz.steering.export.signature import is_full_precision, signature

    study_id, seed = "", 0  # A user's own shifts have no study.
    if steering.origin:  # It was itself read from a file, which recorded its study.
        study_id, seed = steering.origin.study_id, steering.origin.seed
    elif steering.study:
        study_id, seed = steering.study.id, steering.study.recipe.seed
    model = pool.causal(steering.model)
    with model.exclusive():
        model_signature = signature(model.module)
    origin = FileOrigin(
        study_id=study_id,
        data=steering.data_name,
        seed=seed,
        kl=strength.kl(steering),
        signature=model_signature,
        full_precision=is_full_precision(model.module),
        poles=steering.poles,
    )
    declining.check_threshold(steering, decline_below)
    probe = declining.probe_for(steering)
    if probe and decline_below is not None:
        probe = replace(probe, threshold=np.array([float(decline_below)]))
    return replace(steering, confidence=probe, origin=origin)


def read_file(location: Location) -> Steering:
    """Read a steering from a file, a folder or the hub. Its model is neither loaded nor checked."""
    if custom.are_shifts(location):
        name = os.path.basename(location)
        raise ItivizError(f"{name} holds only shifts. This needs a steering file from itiviz.")
    steering = file_format.decode(hub.locate(location))
    if is_custom(steering.direction):
        return steering
    if steering.direction not in DIRECTIONS:
        raise file_format.damaged_file_error(location)
    # Whether the prompt's tokens are steered too is not stored, as it follows from the direction.
    return replace(steering, on_prompt=DIRECTIONS[steering.direction].on_prompt)


def own_model(file: Steering) -> ModelRef:
    """Return the model that a steering file names. A local folder is identified anew."""
    if not file.model.is_folder:
        return file.model
    if not os.path.isdir(file.model.name):
        raise ItivizError(
            f"This steering was made for the folder {file.model.name}, which is not here. "
            "Name a copy of that model, or open a study of it."
        )
    return resolve(file.model.name)


def saved_study_of(file: Steering) -> Study | None:
    """Return the study that a file was exported from, if it is in this machine's cache."""
    for study in saved.studies():
        if file.origin and study.id == file.origin.study_id:
            return study
    return None


def is_setting_of(file: Steering, study: Study) -> bool:
    """Whether the study can make the file's shift, with some choice of direction and heads."""
    return steering_in(file, study) is not None


def steering_in(file: Steering, study: Study) -> Steering | None:
    """Return the study's steering that makes the same shift as a file, if it has one.

    It first tries the study's own top K heads, and then the file's heads by name. If finding out
    would need training or measuring, it returns None.
    """
    ranking = file.setting.ranking
    if is_custom(file.direction):
        return None
    if study.accuracy.shape != file.shape[:2]:  # Both are (layers, heads).
        return None
    # This ranking needs each head's measured effect on the answers.
    if ranking == "effect" and not cached_effects(study):
        return None
    if not DIRECTIONS[file.direction].is_ready(study):
        return None

    candidates = []
    if not file.is_picked:  # Its heads were chosen by rank, and not named by the user.
        candidates.append(select(study, file.k, file.direction, file.selection, ranking=ranking))
    if file.selection == "heads":  # It steers some whole heads, so they can be named.
        candidates.append(select(study, file.heads, file.direction))
    for candidate in candidates:
        if _have_same_shifts(candidate, file) and _has_same_probes(candidate, file):
            return candidate.at(file.alpha)
    return None


def _has_same_probes(candidate: Steering, file: Steering) -> bool:
    """Whether it would read and decline answers as the file does. An old file has no probes."""
    if file.confidence is None:
        return True
    probe = declining.probe_for(candidate)
    return probe is not None and probe.key == file.confidence.key


def _have_same_shifts(first: Steering, second: Steering) -> bool:
    """Compare them at α = 1 and α = −1, since trained shifts are not each other's opposites."""
    if first.shape != second.shape:
        return False
    return all(
        np.allclose(first.at(alpha).shift(), second.at(alpha).shift(), rtol=1e-4)
        for alpha in (1, -1)
    )
