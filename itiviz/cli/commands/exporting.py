"""The command that takes a result away."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

import itiviz
from itiviz.cli import results
from itiviz.cli.options.common import Force, Json, StudyOptions
from itiviz.cli.options.steering import MeasuringOptions, SteeringOptions
from itiviz.cli.output import progress_bar, show
from itiviz.core import destinations
from itiviz.core.errors import ItivizError
from itiviz.models.causal.texts import Decoding
from itiviz.probing.study.study import Study
from itiviz.steering.export import files, serving
from itiviz.steering.export.usage import usage
from itiviz.steering.results.sheets import study_sheets

Format = Literal["steering", "baked", "gguf", "report", "tables"]

_SUFFIXES: dict[str, Format] = {".safetensors": "steering", ".gguf": "gguf", ".html": "report"}


def export(
    path: Annotated[str, Argument(help="The file or folder to write.", show_default=False)],
    format: Annotated[
        Format | None,
        Option(
            help="steering (a file), baked (a model folder), gguf (for llama.cpp and Ollama), "
            "report (HTML) or tables (CSV files). By default what the name's ending implies.",
            metavar="FORMAT",
        ),
    ] = None,
    *,
    study: StudyOptions,
    how: SteeringOptions,
    testing: MeasuringOptions,
    question: Annotated[str, Option(help="The question that the printed lines ask.")] = "",
    base: Annotated[str, Option(help="The model's own GGUF file, for --format gguf.")] = "",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a steering or a study to disk. The protocol says how a baked model is measured."""
    target = destinations.destination(path)
    inputs = (study.data, testing.on, testing.text, base)
    format = _checked(target, format, force, inputs, study.model)
    if bool(base) != (format == "gguf"):
        raise ItivizError("--format gguf and --base MODEL.gguf go together.")
    record: dict[str, Any] = {"format": format, "path": str(target)}
    lines = [f"Wrote {target}."]
    with progress_bar() as progress:
        if format in ("report", "tables"):
            _write_study(study.build(progress, how.direction), target, format)
        elif format == "baked":
            baked = itiviz.bake(
                how.steer(study, progress), target, testing.protocol, progress=progress
            )
            record |= {**baked, "usage": serving.baked_lines(target)}
            lines += [*results.lines(baked), "To serve it:\n", record["usage"]]
        elif format == "gguf":
            steering = how.steer(study, progress)
            itiviz.save_gguf(steering, target, base, overwrite=force, progress=progress)
            record |= {"settings": [asdict(steering.setting)], "usage": serving.gguf_lines(target)}
            lines += [f"{steering.setting}, on the prompt too. To serve it:\n", record["usage"]]
        else:
            itiviz.save_steering(steering := how.steer(study, progress), target, overwrite=force)
            decoding = Decoding(system=testing.system_prompt, earlier=testing.turns)
            code = usage(steering.model, str(target), question, decoding)
            kl = files.read_file(target).kl
            record |= {"settings": [asdict(steering.setting)], "kl": kl, "usage": code}
            lines += [f"{steering.setting}, KL {kl:.2f}. To use it:\n", code]
    show(as_json, record, *lines)


def _checked(
    target: Path,
    format: Format | None,
    force: bool,
    inputs: Iterable[str | None],
    model: str | None,
) -> Format:
    if not (format := format or _SUFFIXES.get(target.suffix.lower())):
        raise ItivizError(
            f"Say what {target.name} should be with --format {', '.join(get_args(Format))}."
        )
    if format in ("baked", "tables"):
        destinations.check_empty_folder(target)
    else:
        destinations.check_file(target, overwrite=force, inputs=inputs, models=[model])
    return format


def _write_study(study: Study, target: Path, format: Format) -> None:
    if format == "report":
        itiviz.save_report(study, target, overwrite=True)
    else:
        destinations.write_files({target / n: c for n, c in study_sheets(study).items()})
