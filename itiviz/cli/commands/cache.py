"""`itiviz cache list`, `copy` and `remove`, which manage the saved work in the cache folder.

The cache holds these things:

- *Studies*. A study is the true/false classifiers fitted to one model's attention heads on one data
  set. They read the heads' saved outputs (*activations*), which several studies may share.
- Benchmark *runs*. A run is the outcomes of one method of finding false assumptions in questions.
- *Uploads*, which are files that users gave to the web app, and *mappings*, which are saved
  settings for reading a file, such as which column holds the questions.
- *Extras*, which are folders that can be emptied as a whole. Among them are "calls" (model
  replies), "collections" (search indexes of documents), "classifiers" (fine-tuned models that spot
  false assumptions) and "checks" (the results of checking a file of questions).
- Leftovers of a stopped *build*, which makes a study, or of a stopped *bake*, which exports a model
  with vectors added to its biases.
"""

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
    unfinished = saved.leftover_size()
    saved_runs = runs.saved_runs()
    extra_sizes = extras.sizes()
    # The size limit counts only "remakeable" files, which merely save time. It never counts the
    # user's own work.
    remakeable_bytes = budget.spent()
    limit = settings.cache_limit()
    record = {
        "folder": str(settings.cache_dir()),
        # A study's recipe is what it was built from, such as its model, data and seed.
        "studies": [
            {"id": study.id, **asdict(study.recipe), "created": study.created, "bytes": size}
            for study, size in sizes.items()
        ],
        "unfinished_bytes": unfinished,
        "runs": [
            {"id": run.id, "title": run.title, "data": run.data, "n": run.n} for run in saved_runs
        ],
        "extra_bytes": extra_sizes,
        "remakeable_bytes": remakeable_bytes,
        "limit_bytes": limit,
    }
    lines = [f"Studies in {settings.cache_dir()}:"]
    lines += [f"{study.id}  {size_text(size):>9}  {study.title}" for study, size in sizes.items()]
    if unfinished:
        lines.append(f"Unfinished builds hold {size_text(unfinished)}.")
    elif not sizes:
        lines.append("None yet.")
    if saved_runs:
        lines.append("Benchmark runs:")
        lines += [f"{run.id}  {run.data}, {run.n:,} questions: {run.title}" for run in saved_runs]
    for name, size in extra_sizes.items():
        if size:
            lines.append(f"{extras.title(name).capitalize()}: {size_text(size)}.")
    lines.append(budget.describe(remakeable_bytes, limit))
    show(as_json, record, *lines)


@commands.command()
def copy(
    study: Annotated[str, Argument(help="A study's id, from `itiviz cache list`.")],
    folder: Annotated[Path, Argument(help="Another cache, or a new folder that becomes one.")],
    as_json: Json = False,
) -> None:
    """Copy a study with its activations and results, to explore it on another machine."""
    folder = Path(os.path.expanduser(folder))
    damaged = copy_study(study, folder)
    advice = "Point ITIVIZ_CACHE at that folder, or copy from it in the same way."
    lines = [f"Copied to {folder}. {advice}"]
    lines += [f"Left out, as damaged: {name}" for name in damaged]
    show(as_json, {"study": study, "folder": str(folder), "damaged": damaged}, *lines)


@commands.command()
def remove(
    ids: Annotated[list[str] | None, Argument(help="Ids from `itiviz cache list`.")] = None,
    unfinished: Annotated[
        bool, Option("--unfinished", help="Remove what stopped builds and bakes left.")
    ] = False,
    calls: Annotated[bool, Option("--calls", help="Remove cached model calls.")] = False,
    collections: Annotated[bool, Option("--collections", help="Remove document indexes.")] = False,
    classifiers: Annotated[
        bool, Option("--classifiers", help="Remove trained classifiers.")
    ] = False,
    checks: Annotated[bool, Option("--checks", help="Remove saved checks of files.")] = False,
    uploads: Annotated[
        bool, Option("--uploads", help="Remove everyone's uploads and documents, and mappings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove benchmark runs, or studies with the activations that no other study reads."""
    flags = {
        "calls": calls,
        "collections": collections,
        "classifiers": classifiers,
        "checks": checks,
    }
    extra_names = [name for name, is_given in flags.items() if is_given]
    if not (ids or unfinished or uploads or extra_names):
        raise ItivizError("Name what to remove by id, or give an option such as --unfinished.")
    distinct_ids = list(dict.fromkeys(ids or []))
    _remove_by_id(distinct_ids)
    lines = [f"Removed {removed_id}." for removed_id in distinct_ids]
    if unfinished:
        saved.remove_leftovers()
        lines.append("Removed unfinished builds.")
    for name in extra_names:
        extras.remove(name)
        lines.append(f"Removed {extras.title(name)}.")
    # Even with no uploads to remove, this clears what was made from files that are gone. It returns
    # the "holders": the studies and runs that still contain rows of a removed upload.
    holders = removal.remove_uploads(upload_folders() if uploads else [])
    record = {"removed": distinct_ids}
    if uploads:
        lines.append("Removed uploaded files.")
        lines += _describe_holders(holders)
        record["holding"] = [holder.id for holder in holders]
    show(as_json, record, *lines)


def _remove_by_id(ids: list[str]) -> None:
    """Remove these runs and studies, or none of them if an id is mistyped."""
    run_ids = [saved_id for saved_id in ids if runs.is_run(saved_id)]
    for saved_id in ids:
        if saved_id not in run_ids:
            saved.study_folder(saved_id)  # It raises if there is no such study.
    for saved_id in ids:
        if saved_id in run_ids:
            runs.remove_run(saved_id)
        else:
            saved.remove_study(saved_id)


def _describe_holders(holders: list[Holder]) -> list[str]:
    """List the studies and runs that still have rows of the removed uploads."""
    if not holders:
        return []
    lines = ["This saved work still holds their rows:"]
    lines += [f"{holder.id}  {holder.kind}  {holder.title}" for holder in holders]
    ids = " ".join(holder.id for holder in holders)
    lines.append(f"To remove it too, run: itiviz cache remove {ids}")
    return lines
