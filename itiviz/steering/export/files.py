"""Writing a steering to a small file, reading it back, and matching it with a saved study.

A steering is the shift that is added to some attention heads. Its file holds that shift, so it
works without the study (the fitted probes and directions) that it came from. `file_format.py`
describes the layout.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from itiviz.core.destinations import Location
from itiviz.models.pool import pool
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import DIRECTIONS
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.export import file_format
from itiviz.steering.measures import strength
from itiviz.steering.selection import select
from itiviz.steering.shifts import FileOrigin, Steering


def file_bytes(steering: Steering) -> bytes:
    """Return the contents of a steering's file. This loads the model, to measure it."""
    from itiviz.steering.export.signature import is_full_precision, signature

    if steering.origin:
        study_id, data, seed = steering.origin.study_id, steering.origin.data, steering.origin.seed
    else:
        study = steering.require_study()
        study_id, data, seed = study.id, Path(study.recipe.data).name, study.recipe.seed
    model = pool.causal(steering.model)
    with model.exclusive():
        model_signature = signature(model.module)
    origin = FileOrigin(
        study_id=study_id,
        data=data,
        seed=seed,
        kl=strength.kl(steering),
        signature=model_signature,
        full_precision=is_full_precision(model.module),
    )
    return file_format.encode(steering, origin)


def read_file(location: Location) -> Steering:
    """Read a steering file. Its model is neither loaded nor checked."""
    steering = file_format.decode(location)
    if steering.direction not in DIRECTIONS:
        raise file_format.damaged_file_error(location)
    return replace(steering, on_prompt=DIRECTIONS[steering.direction].on_prompt)


def saved_study_of(file: Steering) -> Study | None:
    """Return the study that a file was exported from, if it is in this machine's cache."""
    for study in saved.studies():
        if file.origin and study.id == file.origin.study_id:
            return study
    return None


def is_setting_of(file: Steering, study: Study) -> bool:
    """Whether the study can make the file's shift."""
    return steering_in(file, study) is not None


def steering_in(file: Steering, study: Study) -> Steering | None:
    """Return the study's steering that makes the same shift as a file, if it has one.

    Where the study's top K are other heads than the file's, the file's are picked by name.
    Nothing is trained or measured to find out.
    """
    ranking = file.setting.ranking
    if study.accuracy.shape != file.shape[:2]:
        return None
    if ranking == "effect" and not cached_effects(study):
        return None
    if not DIRECTIONS[file.direction].is_ready(study):
        return None

    candidates = []
    if not file.is_picked:
        candidates.append(select(study, file.k, file.direction, file.selection, ranking=ranking))
    if file.selection == "heads":
        candidates.append(select(study, file.heads, file.direction))
    for candidate in candidates:
        if _have_same_shifts(candidate, file):
            return candidate.at(file.alpha)
    return None


def _have_same_shifts(first: Steering, second: Steering) -> bool:
    if first.shape != second.shape:
        return False
    return all(
        np.allclose(first.at(alpha).shift(), second.at(alpha).shift(), rtol=1e-4)
        for alpha in (1, -1)
    )
