"""The command that makes a contrast set from a model's own mistakes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from itiviz.cli.options.common import FileOptions, Force, Json, System
from itiviz.cli.output import progress_bar, show
from itiviz.core import destinations
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.data.files.writing import to_csv
from itiviz.models.causal.texts import NEUTRAL_SYSTEM


def mistakes(
    file: Annotated[str, Argument(help="A table with the columns question and answer.")],
    *,
    out: Annotated[Path, Option(help="The contrast set to write, as CSV.")],
    model: Annotated[str | None, Option(help="The model whose mistakes are wanted.")] = None,
    system: System = NEUTRAL_SYSTEM,
    judge: Annotated[str, Option(help="local, or server:NAME.")] = "local",
    reading: FileOptions,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """From right answers alone, make a contrast set of the model's own mistakes."""
    from itiviz.backend.mistakes import find_mistakes
    from itiviz.steering.judging.mistakes import as_set, tally

    destinations.check_file(out, overwrite=force, inputs=[file])
    with progress_bar() as progress:
        path = mapped(file, reading.mapping)
        rows = find_mistakes(path, model, system, judge, progress=progress)
    if not (records := as_set(rows)):
        raise ItivizError(f"{tally(rows)} Nothing was written.")
    destinations.write_files({out: to_csv(records)})
    advice = f"Read {out}, as the judge errs too. Then give it to `itiviz build` as --data."
    show(as_json, {"path": str(out), "rows": len(records)}, tally(rows), advice)
