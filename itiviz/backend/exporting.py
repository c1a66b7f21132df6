"""Steering files, baked models and reports, made with the models in memory."""

import os
from dataclasses import replace
from pathlib import Path

from itiviz.backend import evaluating, resident, workbench
from itiviz.backend.workbench import Location
from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress, silent
from itiviz.models.formats import Decoding
from itiviz.models.identity import ModelRef, resolve
from itiviz.probing.study import Study
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.results import Result
from itiviz.steering.export import destinations, files, usage
from itiviz.steering.export.files import SteeringFile
from itiviz.steering.fitting.shipped import shipped
from itiviz.steering.shifts import Steering


def steering_bytes(steering: Steering) -> bytes:
    load_model = workbench.model_of(evaluating.study_of(steering))
    return files.file_bytes(steering, load_model(), workbench.kl(steering))


def usage_lines(steering: Steering, file_name: str, question: str, decoding: Decoding) -> str:
    asked = limits.checked_question(question or usage.EXAMPLE)
    return usage.usage(steering.model, workbench.model_of(steering)(), file_name, asked, decoding)


def save_steering(steering: Steering, path: Location, *, overwrite: bool = False) -> Path:
    """Write a steering file, for `steered`, `load_steering` and the Steer page."""
    destinations.check_file(target := destinations.destination(path), overwrite=overwrite)
    destinations.write_files({target: steering_bytes(steering)})
    return target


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
    model = resident.causal(ref)
    with model.exclusive():
        check_model(file, model.module)
    return replace(file, model=ref)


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
    prepared = evaluating.setup(evaluating.study_of(steering), plain, progress)
    return baking.bake_into(prepared, steering, destinations.destination(folder))


def save_report(study: Study, path: Location, *, overwrite: bool = False) -> Path:
    """Write one HTML file with the study and all its saved results. No model is loaded."""
    from itiviz.figures.report import report

    destinations.check_file(target := destinations.destination(path), overwrite=overwrite)
    destinations.write_files({target: report(study).encode()})
    return target
