"""Steering files, baked models, GGUF files and reports."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from itiviz.backend import evaluating
from itiviz.core import destinations
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, explaining_system
from itiviz.core.progress import Progress, silent
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import set_up
from itiviz.steering.export import files
from itiviz.steering.export.files import SteeringFile
from itiviz.steering.learning.shipped import shipped
from itiviz.steering.results.kinds import Result
from itiviz.steering.shifts import Steering


@explaining_system()
def save_steering(steering: Steering, path: Location, *, overwrite: bool = False) -> Path:
    """Write a steering file, for `steered`, `load_steering` and the Steer page."""
    return _saved(
        evaluating.study_of(steering), path, overwrite, partial(files.file_bytes, steering)
    )


@explaining_system()
def load_steering(path: Location | None = None, model: Location | None = None) -> SteeringFile:
    """A steering file that `ask` takes. With no `path`, the learned offsets that come with itiviz.

    `model` says where its model is, if it has moved.
    """
    file = shipped() if path is None else files.read_file(path)
    return for_model(file, None if model is None else resolve(str(model)))


def for_model(file: SteeringFile, ref: ModelRef | None) -> SteeringFile:
    """Refuses a model that is not the file's, under whatever name."""
    from itiviz.steering.export.hooks import check_model

    if ref is None and file.model.is_folder and not os.path.isdir(file.model.name):
        raise ItivizError(
            f"This steering was made for the folder {file.model.name}, which is not here. "
            "Name a copy of that model, or open a study of it."
        )
    ref = ref or (resolve(file.model.name) if file.model.is_folder else file.model)
    model = pool.causal(ref)
    with model.exclusive():
        check_model(file, model.module)
    return replace(file, model=ref)


@explaining_system()
def bake(
    steering: Steering,
    folder: Location,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Write a model folder that needs no itiviz, and measure the reloaded model.

    Of the protocol, the folds, the judge and the control play no part.
    """
    from itiviz.steering.export import baking

    plain = replace(protocol or Protocol(), folds=False, judge=None, control=False)
    with set_up(evaluating.study_of(steering), plain, progress) as setup:
        return baking.bake_into(setup, steering, destinations.destination(folder).resolve())


@explaining_system()
def save_gguf(
    steering: Steering,
    path: Location,
    base: Location,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a copy of `base`, the same model's GGUF file, with the shift in its biases."""
    from itiviz.steering.export.gguf_files import write_gguf

    target, study = destinations.destination(path), evaluating.study_of(steering)
    inputs, models = [base, study.recipe.data], [study.model.name]
    destinations.check_file(target, overwrite=overwrite, inputs=inputs, models=models)
    write_gguf(steering, Path(base).expanduser(), target.resolve(), progress)
    return target


@explaining_system()
def save_report(study: Study, path: Location, *, overwrite: bool = False) -> Path:
    """Write one HTML file with the study and all its saved results. No model is loaded."""
    from itiviz.figures.report import report

    return _saved(study, path, overwrite, lambda: report(study).encode())


def _saved(study: Study, path: Location, overwrite: bool, content: Callable[[], bytes]) -> Path:
    target = destinations.destination(path)
    inputs, models = [study.recipe.data], [study.model.name]
    destinations.check_file(target, overwrite=overwrite, inputs=inputs, models=models)
    destinations.write_files({target: content()})
    return target
