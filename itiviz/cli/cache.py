"""The commands that manage saved studies."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option, Typer

import itiviz
from itiviz.cli.options import Json
from itiviz.cli.output import show
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text
from itiviz.probing import saved

commands = Typer(help="List and remove saved studies.")


@commands.command("list")
def list_studies(as_json: Json = False) -> None:
    """List the saved studies, newest first."""
    sizes = {study: saved.study_size(study) for study in itiviz.studies()}
    unfinished = saved.leftover_size()
    record = {
        "folder": str(settings.cache_dir()),
        "studies": [
            {"id": study.id, **asdict(study.recipe), "created": study.created, "bytes": size}
            for study, size in sizes.items()
        ],
        "unfinished_bytes": unfinished,
    }
    lines = [f"{study.id}  {size_text(size):>9}  {study.title}" for study, size in sizes.items()]
    lines += [f"Unfinished builds hold {size_text(unfinished)}."] if unfinished else []
    show(as_json, record, f"Studies in {settings.cache_dir()}:", *lines or ["None yet."])


@commands.command()
def remove(
    ids: Annotated[list[str] | None, Argument(help="Ids from `itiviz cache list`.")] = None,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Remove what stopped builds left to resume from.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove studies, with the activations that no other study reads."""
    if not ids and not unfinished:
        raise ItivizError("Name the studies to remove by id, or give --unfinished.")
    distinct = list(dict.fromkeys(ids or []))
    for study_id in distinct:
        saved.study_folder(study_id)  # A mistyped id removes nothing.
    for study_id in distinct:
        itiviz.remove_study(study_id)
    lines = [f"Removed {study_id}." for study_id in distinct]
    if unfinished:
        saved.remove_leftovers()
        lines.append("Removed unfinished builds.")
    show(as_json, {"removed": distinct}, *lines)
