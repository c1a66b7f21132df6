"""The command that takes a result away."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import itiviz
from itiviz.backend import exporting
from itiviz.cli import results, settings
from itiviz.cli.options import Columns, DataKind, Json, Limit, Model, Seed, SteeredData
from itiviz.cli.output import progress_bar, show
from itiviz.core.errors import ItivizError
from itiviz.models.formats import Decoding
from itiviz.probing.study import Study
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.export import destinations, files
from itiviz.steering.export.sheets import study_sheets
from itiviz.steering.shifts import describe

Format = Literal["steering", "baked", "report", "tables"]

_SUFFIXES: dict[str, Format] = {".safetensors": "steering", ".html": "report"}


def export(
    path: Annotated[str, Argument(help="The file or folder to write.", show_default=False)],
    format: Annotated[
        Format | None,
        Option(
            help="steering (a file), baked (a model folder), report (HTML) or tables (CSV files). "
            "By default what .safetensors or .html implies.",
            metavar="FORMAT",
        ),
    ] = None,
    model: Model = None,
    data: SteeredData = None,
    kind: DataKind = None,
    columns: Columns = None,
    limit: Limit = None,
    seed: Seed = 0,
    alpha: settings.Alpha = None,
    heads: settings.Heads = None,
    direction: settings.Along = "mass-mean",
    selection: settings.Selecting = "heads",
    primer: settings.Primer = False,
    on: settings.On = None,
    questions: settings.Questions = None,
    text: settings.Text = None,
    system: settings.System = "",
    question: Annotated[str, Option(help="The question that the printed lines ask.")] = "",
    force: Annotated[bool, Option("--force", help="Overwrite a file.")] = False,
    as_json: Json = False,
) -> None:
    """Write a steering or a study to disk. The protocol says how a baked model is measured."""
    target = destinations.destination(path)
    format = _checked(target, format, force)
    how = settings.head_choice(heads, alpha), direction, selection
    protocol = settings.with_files_read(
        Protocol(primer=primer, on=on, questions=questions, text=text, system=system)
    )
    record: dict[str, Any] = {"format": format, "path": str(target)}
    lines = [f"Wrote {target}."]
    with progress_bar() as progress:
        data = settings.data_for(direction, data, columns)
        study = itiviz.build(model, data, kind=kind, limit=limit, seed=seed, progress=progress)
        if format in ("report", "tables"):
            _write_study(study, target, format)
        elif format == "baked":
            steering = settings.steering(study, alpha, how, progress)
            baked = itiviz.bake(steering, target, protocol, progress=progress)
            record, lines = {**record, **baked}, [*lines, *results.lines(baked)]
        else:
            steering = settings.steering(study, alpha, how, progress)
            itiviz.save_steering(steering, target, overwrite=force)
            usage = exporting.usage_lines(steering, str(target), question, Decoding(system=system))
            kl = files.read_file(target).kl
            record |= {"settings": [steering.setting], "kl": kl, "usage": usage}
            lines += [f"{describe(steering.setting)}, KL {kl:.2f}. To use it:\n", usage]
    show(as_json, record, *lines)


def _checked(target: Path, format: Format | None, force: bool) -> Format:
    if not (format := format or _SUFFIXES.get(target.suffix.lower())):
        raise ItivizError(
            f"Say what {target.name} should be with --format steering, baked, report or tables."
        )
    if format in ("baked", "tables"):
        destinations.check_empty_folder(target)
    else:
        destinations.check_file(target, overwrite=force)
    return format


def _write_study(study: Study, target: Path, format: Format) -> None:
    if format == "report":
        itiviz.save_report(study, target, overwrite=True)
    else:
        destinations.write_files({target / n: c for n, c in study_sheets(study).items()})
