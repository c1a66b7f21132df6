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
from itiviz.data.catalog import STARTER
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.protocol import Protocol, default_protocol
from itiviz.steering.evaluation.setup import set_up
from itiviz.steering.export import biases, files
from itiviz.steering.learning.shipped import built_in, shipped
from itiviz.steering.measures.questions import split_questions
from itiviz.steering.results.kinds import Gguf, Result
from itiviz.steering.shifts import Steering


@explaining_system()
def save_steering(steering: Steering, path: Location, *, overwrite: bool = False) -> Path:
    """Write a steering file, for `steered`, `load_steering` and the Steer page."""
    return _saved(
        evaluating.study_of(steering), path, overwrite, partial(files.file_bytes, steering)
    )


@explaining_system()
def load_steering(path: Location | None = None, model: Location | None = None) -> Steering:
    """A steering file that `ask` takes. With no `path`, the learned offsets that come with itiviz.

    `model` says where its model is, if it has moved.
    """
    if path is None and model is None:
        return for_model(built_in(), None)
    file = shipped() if path is None else files.read_file(path)
    return for_model(file, None if model is None else resolve(str(model)))


def for_model(file: Steering, ref: ModelRef | None) -> Steering:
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

    Args:
        steering: What `itiviz.steer` returned.
        folder: A new or an empty folder.
        protocol: How it is measured. The folds, the judge and the control play no part.
        progress: Called with the stage, the steps done and their total.

    Returns:
        The baked model's own figures, which differ from `evaluate`'s as it steers the prompt too.
    """
    from itiviz.steering.export import baking

    study = evaluating.study_of(steering)
    with set_up(study, _for_export(study, protocol), progress) as setup:
        return baking.bake_into(setup, steering, destinations.destination(folder).resolve())


@explaining_system()
def save_gguf(
    steering: Steering,
    path: Location,
    base: Location,
    protocol: Protocol | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a copy of a GGUF file with the shift in its biases, and its figures in its metadata.

    Args:
        steering: What `itiviz.steer` returned.
        path: The file to write.
        base: The same model's GGUF file, at any quantisation.
        protocol: How it is measured. The folds, the judge and the control play no part.
        overwrite: Whether an existing file may be replaced.
        progress: Called with the stage, the steps done and their total.

    Returns:
        The file's path. Its figures are under its key `itiviz.figures`, and among the study's
        saved results.
    """
    result = export_gguf(steering, path, base, protocol, overwrite=overwrite, progress=progress)
    return Path(result.path)


@explaining_system()
def export_gguf(
    steering: Steering,
    path: Location,
    base: Location,
    protocol: Protocol | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Gguf:
    """As `save_gguf`, but it returns the file's figures."""
    from itiviz.steering.export.gguf_files import write_gguf

    target, study = destinations.destination(path), evaluating.study_of(steering)
    protocol = _for_export(study, protocol)
    inputs, models = [base, study.recipe.data, protocol.on, protocol.text], [study.model.name]
    destinations.check_file(target, overwrite=overwrite, inputs=inputs, models=models)
    with set_up(study, protocol, progress) as setup:
        return write_gguf(setup, steering, Path(base).expanduser(), target)


def _for_export(study: Study, protocol: Protocol | None) -> Protocol:
    """A study without held-out questions to score, such as one of statements, borrows starter's."""
    protocol = replace(protocol or default_protocol(study), folds=False, judge=None, control=False)
    has_questions = split_questions(study, "validation") and split_questions(study, "test")
    return protocol if protocol.on or has_questions else replace(protocol, on=STARTER)


@explaining_system()
def check_bake(model: str | None, alpha: float | None) -> None:
    """Refuse what `bake` would refuse, before a study is built or a direction is trained."""
    from itiviz.steering.export.baking import biased_config

    biases.check_alpha(alpha)
    biased_config(_named_or_default(model))


@explaining_system()
def check_gguf(model: str | None, alpha: float | None, base: Location, target: Path) -> None:
    """Refuse what `save_gguf` would refuse, before a study is built or a direction is trained."""
    from itiviz.steering.export.gguf_base import open_base
    from itiviz.steering.export.gguf_files import checked_base

    biases.check_alpha(alpha)
    base = Path(base).expanduser()
    open_base(base)  # Finding the model may need the network, so a mistyped path comes first.
    checked_base(_named_or_default(model), base, target)


def _named_or_default(model: str | None) -> ModelRef:
    from itiviz.models.device import default_model

    return resolve(default_model() if model is None else model)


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
