"""The public functions that take a steering or a study out of itiviz, and bring a file back in.

A steering is a set of vectors, the "shift", that is added to some attention heads of a model with a
strength α. It can be written as a small steering file, or added to the model's own biases: in a
model folder (which is called baking) or in a GGUF file for llama.cpp. Those two are also scored on
test questions, in the way that a `Protocol` describes.

A study is the saved analysis of one model on one data set, from which steerings are made. It can be
written as an HTML report. The work is done in `steering/export`.
"""

from dataclasses import replace
from pathlib import Path

from itiviz.core import destinations
from itiviz.core.destinations import Location
from itiviz.core.errors import explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering.evaluation.measured import measured_results
from itiviz.steering.evaluation.protocol import Protocol, default_protocol
from itiviz.steering.evaluation.setup import default_test_set, set_up
from itiviz.steering.export import biases, card, custom, file_format, files, hub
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
def save_for_hub(
    steering: Steering, folder: Location, *, decline_below: float | None = None
) -> Path:
    """Write a folder to upload to the Hugging Face hub: a steering file and its model card.

    The card has the figures of every evaluation that was made of this steering at this α. So call
    `evaluate` first. Without any, the card says so, and says how to measure them.

    Args:
        steering: From `steer`, `load_steering` or `custom_steering`.
        folder: A new or an empty folder.
        decline_below: As for `save_steering`.

    Returns:
        The folder's path. Once it is uploaded, `load_steering` takes the repository's name.

    Example:
        >>> itiviz.save_for_hub(itiviz.steer(study, alpha=2), "my-steering")
    """
    target = destinations.destination(folder)
    destinations.check_empty_folder(target)
    destinations.write_folder(target, hub_files(steering, decline_below))
    return target


def hub_files(steering: Steering, decline_below: float | None) -> dict[str, bytes]:
    """Return a steering file and its model card, by the names that they have on the hub."""
    file = files.as_file(steering, decline_below)
    model_card = card.steering_card(file, measured_results(steering, decline_below))
    return {hub.FILE_NAME: file_format.encode(file), card.FILE_NAME: model_card.encode()}


@explain_system_errors()
def custom_steering(
    shifts: custom.Shifts, model: Location | None = None, *, on_prompt: bool = False
) -> Steering:
    """Make a steering from your own shifts, and load the model to check that they fit it.

    Args:
        shifts: What is added to the heads' outputs at α = 1, in NumPy or torch. It is a
            (layer, head, head_dim) array, or a dictionary such as {"L12H3": vector}. With
            {"attention_output": array}, a (layer, hidden) array is added to each layer's attention
            output, in float32 only. The path of a .npy, .npz or .safetensors file will do too.
        model: A Hugging Face id or a folder. By default the one that suits this device.
        on_prompt: Whether every token is steered. By default it starts at the last prompt token.

    Returns:
        A steering at α = 1 whose `study` is None. It can be asked, evaluated, swept and exported.

    Example:
        >>> vectors, sigma = itiviz.directions(study, "probe")
        >>> mine = itiviz.custom_steering(vectors * sigma[..., None])
        >>> itiviz.ask("What is the capital of Australia?", mine.at(0.5)).steered
    """
    ref = _named_or_default(None if model is None else str(model))
    return shifts_for_model(shifts, ref, on_prompt=on_prompt)


def shifts_for_model(shifts: custom.Shifts, ref: ModelRef, *, on_prompt: bool = False) -> Steering:
    """Make a steering from bare shifts, for the model `ref`."""
    arrays = custom.read_shifts(shifts)  # A bad file is reported before the model is loaded.
    model = pool.causal(ref)
    with model.exclusive():
        return custom.for_module(arrays, model.module, ref, on_prompt=on_prompt)


@explain_system_errors()
def load_steering(path: Location | None = None, model: Location | None = None) -> Steering:
    """Read a steering file, and load its model to check that the two fit.

    Args:
        path: The file, a folder that `save_for_hub` wrote, or a Hugging Face repository such as
            "owner/name" or "owner/name@revision". A file of your own shifts is read as by
            `custom_steering`. By default the trained steering that comes with itiviz.
        model: Where the file's model is now, if it has moved.

    Returns:
        A steering whose `study` is None, with its `alpha`, `k`, `heads`, `direction` and
        `at(alpha)`. It can be asked, evaluated, swept and exported.

    Example:
        >>> steering = itiviz.load_steering("steering.safetensors")
        >>> itiviz.ask("What is the capital of Australia?", steering.at(1)).steered
    """
    if path is not None and custom.are_shifts(path):
        return custom_steering(path, model)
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
        ref = files.own_model(file)
    model = pool.causal(ref)
    with model.exclusive():
        check_model(file, model.module)
    return replace(file, model=ref)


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
