"""`itiviz export`, which writes a steering or a study to disk.

A *steering* adds a vector, times a strength α, to the outputs of some attention heads, to make a
model more truthful. It is read from the file that `--steering` names, or made from a *study*: the
classifiers and vectors fitted to one model on one data set. Its *direction* is the method that
found the vectors. The formats are:

- "steering": a small file of the vectors, which itiviz can load again.
- "hub": a folder with that file and a model card, to upload to the Hugging Face hub.
- "baked": a copy of the model, with the vectors written (*baked*) into its biases.
- "gguf": the same as a GGUF file, the format that llama.cpp and Ollama serve. `--base` names the
  unsteered model's GGUF file.
- "report" and "tables": a study's saved results, as one HTML page or as CSV files.

Baked and GGUF exports are also evaluated. The *protocol* says on which questions and text.
"""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

import itiviz
from itiviz.cli import results
from itiviz.cli.options.common import Force, Json, StudyOptions
from itiviz.cli.options.steering import (
    ConfidenceOptions,
    MeasuringOptions,
    SteeringFileOption,
    SteeringOptions,
    load_file,
)
from itiviz.cli.output import progress_bar, show
from itiviz.core import destinations, limits
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.models.causal.texts import Decoding
from itiviz.probing.study.study import Study
from itiviz.steering.declining import CANNOT_DECLINE
from itiviz.steering.evaluation.measured import measured_results
from itiviz.steering.export import serving
from itiviz.steering.export.usage import EXAMPLE, usage
from itiviz.steering.measures import strength
from itiviz.steering.results.kinds import Result
from itiviz.steering.results.sheets import study_sheets
from itiviz.steering.shifts import Steering

Format = Literal["steering", "hub", "baked", "gguf", "report", "tables"]

Report = tuple[dict[str, Any], list[str]]
"""What an export prints: the fields of the object for --json, and otherwise the lines of text."""

# The formats that describe a study. The others hold a steering.
_STUDY_FORMATS = ("report", "tables")
# The format that a file name's ending implies, where --format is not given.
_SUFFIXES: dict[str, Format] = {".safetensors": "steering", ".gguf": "gguf", ".html": "report"}


def export(
    path: Annotated[str, Argument(help="The file or folder to write.", show_default=False)],
    format: Annotated[
        Format | None,
        Option(
            help="steering (a file), hub (that file with a model card, to upload), baked (a model "
            "folder), gguf (for llama.cpp and Ollama), report (HTML) or tables (CSV files). By "
            "default what the name's ending implies.",
            metavar="FORMAT",
        ),
    ] = None,
    *,
    study: StudyOptions,
    steering_options: SteeringOptions,
    file: SteeringFileOption = None,
    confidence: ConfidenceOptions,
    protocol_options: MeasuringOptions,
    question: Annotated[str, Option(help="The question that the printed lines ask.")] = "",
    base: Annotated[str, Option(help="The model's own GGUF file, for --format gguf.")] = "",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a steering or a study to disk. Baked and GGUF exports are measured as they steer.

    Only a steering file, alone or in a folder for the hub, takes --question and a confidence.

    A baked model and a GGUF file are measured as --primer, --on, --questions and --text say.
    """
    from itiviz.backend import exporting

    target = destinations.destination(path)
    format = format or _implied_format(target)
    if bool(base) != (format == "gguf"):
        raise ItivizError("--format gguf and --base MODEL.gguf go together.")
    if format not in ("steering", "hub") and confidence != ConfidenceOptions():
        raise ItivizError("Only a steering file can carry a confidence, and so decline.")
    if file:
        steering_options.check_for_file(study)
        if format in _STUDY_FORMATS:
            raise ItivizError(f"--format {format} describes a study. A steering file has none.")
    if format in ("tables", "hub"):
        destinations.check_empty_folder(target)
    elif format == "baked":
        destinations.check_empty_folder(target, inputs=[protocol_options.text])
    else:
        inputs = (study.data, protocol_options.on, protocol_options.text, base, file)
        destinations.check_file(target, overwrite=force, inputs=inputs, models=[study.model])
    question = limits.checked_question(question or EXAMPLE)

    def chosen_steering(progress: Progress) -> Steering:
        if file:
            return load_file(file, study.model, steering_options.alpha, progress)
        # Building a study takes minutes, so what can be refused without one is refused first.
        if format == "baked":
            exporting.check_bake(study.model, steering_options.alpha)
        elif format == "gguf":
            progress("Checking the GGUF file", 0, 0)
            exporting.check_gguf(study.model, steering_options.alpha, base, target)
        return steering_options.steer(study, progress)

    record: dict[str, Any] = {}
    lines: list[str] = []
    with progress_bar() as progress:
        if format in _STUDY_FORMATS:
            _write_study(study.build(progress, steering_options.direction), target, format)
        elif format == "baked":
            steering = chosen_steering(progress)
            result = itiviz.bake(steering, target, protocol_options.protocol, progress=progress)
            record, lines = _served_report(result, serving.baked_lines(target))
        elif format == "gguf":
            steering = chosen_steering(progress)
            result = exporting.export_gguf(
                steering,
                target,
                base,
                protocol_options.protocol,
                overwrite=force,
                progress=progress,
            )
            record, lines = _served_report(result, serving.gguf_lines(target))
        elif format == "hub":
            steering = confidence.given_to(chosen_steering(progress))
            itiviz.save_for_hub(steering, target, decline_below=confidence.decline_below)
            record, lines = _hub_report(steering, target, confidence.decline_below)
        else:
            decoding = Decoding(system=study.system_prompt, earlier=study.turns)
            steering = confidence.given_to(chosen_steering(progress))
            # This is example code that loads the file and asks the question, for the user to copy.
            code = usage(steering, str(target), question, decoding)
            itiviz.save_steering(
                steering, target, decline_below=confidence.decline_below, overwrite=force
            )
            record, lines = _file_report(steering, code)
    show(as_json, {"format": format, "path": str(target), **record}, f"Wrote {target}.", *lines)


def _implied_format(target: Path) -> Format:
    """Return the format that the path's ending implies, or raise an error that asks for one."""
    if target.suffix.lower() not in _SUFFIXES:
        raise ItivizError(
            f"Say what {target.name} should be with --format {', '.join(get_args(Format))}."
        )
    return _SUFFIXES[target.suffix.lower()]


def _served_report(result: Result, commands: str) -> Report:
    """Describe a baked or GGUF export: its scores, and the shell commands that serve it."""
    limitations = [] if result.poles.are_named else [CANNOT_DECLINE]
    lines = [*results.lines(result), *limitations, "To serve it:\n", commands]
    return {**result, "usage": commands}, lines


def _file_report(steering: Steering, code: str) -> Report:
    """Describe a steering file: its setting (α and the heads), its KL, and code that uses it."""
    # The KL divergence from the unsteered model on ordinary text. From about 1, text degrades.
    kl = strength.kl(steering)
    record = {"settings": [asdict(steering.setting)], "kl": kl, "usage": code}
    return record, [f"{steering.description}, KL {kl:.2f}. To use it:\n", code]


def _hub_report(steering: Steering, folder: Path, decline_below: float | None) -> Report:
    """Describe a folder for the hub: what its card shows, and the command that uploads it."""
    kl = strength.kl(steering)
    count = len(measured_results(steering, decline_below))
    if count:
        about_card = f"Evaluations in its card: {count}."
    else:
        about_card = "Its card has no evaluation. For one, run `itiviz evaluate` and export again."
    upload = f"hf upload OWNER/NAME {shlex.quote(str(folder))}"
    record = {"settings": [asdict(steering.setting)], "kl": kl, "usage": upload}
    return record, [f"{steering.setting}, KL {kl:.2f}. {about_card}", "To upload it:\n", upload]


def _write_study(study: Study, target: Path, format: Format) -> None:
    """Write a "report" or "tables". The caller has checked that `target` may be written."""
    if format == "report":
        itiviz.save_report(study, target, overwrite=True)
    else:
        destinations.write_folder(target, study_sheets(study))
