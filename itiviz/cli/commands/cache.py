"""The commands that manage what is saved."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import itiviz
from itiviz.assumptions.benchmark import runs
from itiviz.backend import removal
from itiviz.backend.copying import copy_study
from itiviz.backend.holders import Holder
from itiviz.cache import budget, extras
from itiviz.cli.options.common import Json
from itiviz.cli.output import show
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.limits import size_text
from itiviz.data.uploads import folders as upload_folders
from itiviz.probing.study import saved

commands = Typer(help="List, copy and remove saved studies, benchmark runs and cached work.")


@commands.command("list")
def list_studies(as_json: Json = False) -> None:
    """List the saved studies, newest first, and the benchmark runs."""
    sizes = {study: saved.study_size(study) for study in itiviz.studies()}
    unfinished, saved_runs, extra = saved.leftover_size(), runs.saved_runs(), extras.sizes()
    spent, limit = budget.spent(), settings.cache_limit()
    record = {
        "folder": str(settings.cache_dir()),
        "studies": [
            {"id": study.id, **asdict(study.recipe), "created": study.created, "bytes": size}
            for study, size in sizes.items()
        ],
        "unfinished_bytes": unfinished,
        "runs": [{"id": r.id, "title": r.title, "data": r.data, "n": r.n} for r in saved_runs],
        "extra_bytes": extra,
        "remakeable_bytes": spent,
        "limit_bytes": limit,
    }
    lines = [f"{study.id}  {size_text(size):>9}  {study.title}" for study, size in sizes.items()]
    lines += [f"Unfinished builds hold {size_text(unfinished)}."] if unfinished else []
    lines = [f"Studies in {settings.cache_dir()}:", *(lines or ["None yet."])]
    lines += ["Benchmark runs:"] * bool(saved_runs)
    lines += (f"{run.id}  {run.data}, {run.n:,} questions: {run.title}" for run in saved_runs)
    lines += (f"{extras.title(k).capitalize()}: {size_text(n)}." for k, n in extra.items() if n)
    lines.append(budget.describe(spent, limit))
    show(as_json, record, *lines)


@commands.command()
def copy(
    study: Annotated[str, Argument(help="A study's id, from `itiviz cache list`.")],
    folder: Annotated[Path, Argument(help="Another cache, or a new folder that becomes one.")],
    as_json: Json = False,
) -> None:
    """Copy a study with its activations and results, to explore it on another machine."""
    skipped = copy_study(study, folder := Path(os.path.expanduser(folder)))
    advice = "Point ITIVIZ_CACHE at that folder, or copy from it in the same way."
    lines = (f"Copied to {folder}. {advice}", *(f"Left out, as damaged: {n}" for n in skipped))
    show(as_json, {"study": study, "folder": str(folder), "damaged": skipped}, *lines)


@commands.command()
def remove(
    ids: Annotated[list[str] | None, Argument(help="Ids from `itiviz cache list`.")] = None,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Remove what stopped builds and bakes left.")
    ] = False,
    calls: Annotated[bool, Option("--calls", help="Remove cached model calls.")] = False,
    collections: Annotated[bool, Option("--collections", help="Remove document indexes.")] = False,
    classifiers: Annotated[bool, Option("--classifiers", help="Remove trained ones.")] = False,
    checks: Annotated[bool, Option("--checks", help="Remove saved checks of files.")] = False,
    uploads: Annotated[
        bool, Option("--uploads", help="Remove everyone's uploads and documents, and mappings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove benchmark runs, or studies with the activations that no other study reads."""
    flags = {"calls": calls, "collections": collections, "classifiers": classifiers}
    flags["checks"] = checks
    if not (ids or unfinished or uploads or any(flags.values())):
        raise ItivizError("Name what to remove by id, or give an option such as --unfinished.")
    is_run = {name: runs.is_run(name) for name in ids or []}
    for name in (name for name, run in is_run.items() if not run):
        saved.study_folder(name)  # A mistyped id removes nothing.
    for name, run in is_run.items():
        (runs.remove_run if run else saved.remove_study)(name)
    lines = [f"Removed {name}." for name in is_run]
    if unfinished:
        saved.remove_leftovers()
        lines.append("Removed unfinished builds.")
    for name in (name for name, wanted in flags.items() if wanted):
        extras.remove(name)
        lines.append(f"Removed {extras.title(name)}.")
    holding = removal.remove_uploads(upload_folders() if uploads else [])
    record = {"removed": list(is_run)}
    if uploads:
        lines += ["Removed uploaded files.", *_offer(holding)]
        record["holding"] = [each.id for each in holding]
    show(as_json, record, *lines)


def _offer(holding: list[Holder]) -> list[str]:
    if not holding:
        return []
    return [
        "This saved work still holds their rows:",
        *(f"{each.id}  {each.kind}  {each.title}" for each in holding),
        f"To remove it too, run: itiviz cache remove {' '.join(each.id for each in holding)}",
    ]
