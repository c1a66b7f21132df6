"""The public functions that take a steering or a study out of itiviz, and bring a file back in.

A steering is a set of vectors, the "shift", that is added to some attention heads of a model with a
strength α. It can be written as a small steering file, or added to the model's own biases: in a
model folder (which is called baking) or in a GGUF file for llama.cpp. Those two are also scored on
test questions, in the way that a `Protocol` describes.

A study is the saved analysis of one model on one data set, from which steerings are made. It can be
written as an HTML report. The work is done in `steering/export`.
"""

import os
from dataclasses import replace
from pathlib import Path

from itiviz.core import destinations
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.protocol import Protocol, default_protocol
from itiviz.steering.evaluation.setup import default_test_set, set_up
from itiviz.steering.export import biases, files
from itiviz.steering.learning.shipped import built_in, shipped
from itiviz.steering.results.kinds import Gguf, Result
from itiviz.steering.shifts import Steering


@explain_system_errors()
def save_steering(
    steering: Steering,
    path: Location,
    *,
    decline_below: float | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a steering file, which `itiviz.steered`, `load_steering` and the web app can read.

    Args:
        steering: From `steer` or `load_steering`.
        path: The file to write.
        decline_below: The confidence below which those who use the file withhold an answer. The
            file carries the model's confidence probe, if there is one.
        overwrite: Whether an existing file may be replaced.

    Returns:
        The file's path.

    Example:
        >>> itiviz.save_steering(itiviz.steer(study, alpha=2), "steering.safetensors")
    """
    target = destinations.destination(path)
    destinations.check_file(
        target, overwrite=overwrite, inputs=[_data_of(steering)], models=[steering.model.name]
    )
    destinations.write_files({target: files.file_bytes(steering, decline_below)})
    return target


@explain_system_errors()
def load_steering(path: Location | None = None, model: Location | None = None) -> Steering:
    """Read a steering file, and load its model to check that the two fit.

    Args:
        path: The file. By default the trained steering that comes with itiviz.
        model: Where the file's model is now, if it has moved.

    Returns:
        A steering whose `study` is None. It can be asked, evaluated, swept and exported.

    Example:
        >>> steering = itiviz.load_steering("steering.safetensors")
        >>> itiviz.ask("What is the capital of Australia?", steering.at(1)).steered
    """
    # Both give the steering that comes with itiviz. `built_in` ties it to its own model, while
    # `shipped` only reads its file.
    if path is None and model is None:
        return for_model(built_in(), None)
    steering = shipped(str(model)) if path is None else files.read_file(path)
    return for_model(steering, None if model is None else resolve(str(model)))


def for_model(file: Steering, ref: ModelRef | None) -> Steering:
    """Tie a file's steering to the model `ref`, by default the one that it names.

    The model is loaded, and refused unless it has the weights that the file was made for.
    """
    from itiviz.steering.export.hooks import check_model

    if ref is None:
        ref = _own_model(file)
    model = pool.causal(ref)
    with model.exclusive():
        check_model(file, model.module)
    return replace(file, model=ref)


def _own_model(file: Steering) -> ModelRef:
    """Return the model that a steering file names. A local folder is identified anew."""
    if not file.model.is_folder:
        return file.model
    if not os.path.isdir(file.model.name):
        raise ItivizError(
            f"This steering was made for the folder {file.model.name}, which is not here. "
            "Name a copy of that model, or open a study of it."
        )
    return resolve(file.model.name)


@explain_system_errors()
def bake(
    steering: Steering,
    folder: Location,
    protocol: Protocol | None = None,
    *,
    progress: Progress = silent,
) -> Result:
    """Write a model folder that needs no itiviz, and measure the reloaded model.

    Args:
        steering: From `steer` or `load_steering`.
        folder: A new or an empty folder.
        protocol: How it is measured. Its `folds`, `judge` and `control` options are ignored. A
            steering with no test questions of its own is measured on the built-in set "starter".
        progress: Called with the stage, the steps done and their total.

    Returns:
        The baked model's scores. They differ from `evaluate`'s, because a bias shifts the prompt's
        tokens as well as the answer's.

    Example:
        >>> print(itiviz.bake(itiviz.steer(study), "my-model")["reading"])
    """
    from itiviz.steering.export import baking

    with set_up(steering, _export_protocol(steering, protocol), progress) as setup:
        return baking.bake_into(setup, steering, destinations.destination(folder).resolve())


@explain_system_errors()
def save_gguf(
    steering: Steering,
    path: Location,
    base: Location,
    protocol: Protocol | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a copy of a GGUF file with the shift in its biases, and its scores in its metadata.

    Args:
        steering: From `steer` or `load_steering`.
        path: The file to write.
        base: The same model's GGUF file, at any quantisation.
        protocol: How it is measured, as for `bake`.
        overwrite: Whether an existing file may be replaced.
        progress: Called with the stage, the steps done and their total.

    Returns:
        The file's path. Its scores are under its key `itiviz.figures`, and among the saved
        results of the steering's study, if it has one.

    Example:
        >>> itiviz.save_gguf(itiviz.steer(study), "steered.gguf", "model-Q4_K_M.gguf")
    """
    result = export_gguf(steering, path, base, protocol, overwrite=overwrite, progress=progress)
    return Path(result.path)


@explain_system_errors()
def export_gguf(
    steering: Steering,
    path: Location,
    base: Location,
    protocol: Protocol | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Gguf:
    """Do as `save_gguf` does, but return the file's scores."""
    from itiviz.steering.export.gguf_files import write_gguf

    target = destinations.destination(path)
    protocol = _export_protocol(steering, protocol)
    inputs = [base, _data_of(steering), protocol.on, protocol.text]
    destinations.check_file(
        target, overwrite=overwrite, inputs=inputs, models=[steering.model.name]
    )
    with set_up(steering, protocol, progress) as setup:
        return write_gguf(setup, steering, Path(base).expanduser(), target)


def _data_of(steering: Steering) -> str | None:
    """Return the data of the steering's study, which an export must not overwrite."""
    return steering.study.recipe.data if steering.study else None


def _export_protocol(steering: Steering, protocol: Protocol | None) -> Protocol:
    """Return the protocol for an export: with questions to test on, and with no optional extras.

    The extras are cross-validation, grading written answers, and random vectors as a control. A
    steering from a file has no questions, and neither has a study of bare statements. Both are
    tested on the built-in set "starter".
    """
    study = steering.study
    if protocol is None:
        protocol = default_protocol(study) if study else Protocol()
    protocol = replace(protocol, folds=False, judge=None, control=False)
    return replace(protocol, on=protocol.on or default_test_set(steering))


@explain_system_errors()
def check_bake(model: str | None, alpha: float | None) -> None:
    """Refuse what `bake` would refuse, before a study is built or a direction is trained."""
    from itiviz.steering.export.baking import biased_config

    biases.check_alpha(alpha)
    biased_config(_named_or_default(model))  # It raises if the model cannot take the biases.


@explain_system_errors()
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


@explain_system_errors()
def save_report(study: Study, path: Location, *, overwrite: bool = False) -> Path:
    """Write one HTML file with a study and all its saved results. No model is loaded.

    Args:
        study: From `build` or `open_study`.
        path: The file to write.
        overwrite: Whether an existing file may be replaced.

    Returns:
        The file's path.

    Example:
        >>> itiviz.save_report(study, "report.html")
    """
    from itiviz.figures.report import report

    target = destinations.destination(path)
    destinations.check_file(
        target, overwrite=overwrite, inputs=[study.recipe.data], models=[study.model.name]
    )
    destinations.write_files({target: report(study).encode()})
    return target
