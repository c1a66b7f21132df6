"""The command that makes a contrast set from a model's own mistakes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from itiviz.cli.options.common import FileOptions, Force, Json, System
from itiviz.cli.output import progress_bar, resumable, say, show
from itiviz.cli.table_file import TableFile
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.data.questions import read_answers
from itiviz.models.causal.texts import NEUTRAL_SYSTEM

if TYPE_CHECKING:
    from itiviz.steering.judging.mistakes import CollectedAnswers


def mistakes(
    file: Annotated[str, Argument(help="A table with the columns question and answer.")],
    *,
    out: Annotated[Path, Option(help="The contrast set to write, as CSV or .xlsx.")],
    model: Annotated[str | None, Option(help="The model whose mistakes are wanted.")] = None,
    system: System = NEUTRAL_SYSTEM,
    judge: Annotated[str, Option(help="local, or server:NAME.")] = "local",
    reading: FileOptions,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """From right answers alone, make a contrast set of the model's own mistakes."""
    from itiviz.backend.mistakes import mistakes_batch
    from itiviz.steering.judging.mistakes import describe_counts, to_contrast_set

    table = TableFile(out, force=force, inputs=[file], models=[model])
    right = read_answers(Path(mapped(file, reading.mapping)).expanduser())
    notices = list(right.notices)
    if notices and not as_json:
        say(*(f"Notice: {notice}" for notice in notices), "")
    found = []
    with (
        resumable(),
        progress_bar(is_batch=True) as progress,
        mistakes_batch(right.by_question, file, model, system, judge, progress) as batch,
        table.writing(batch.key),
    ):
        table.put(
            {place: to_contrast_set(one.rows) for place, one in batch.saved.items()},
            is_result=False,
        )
        for place, one in enumerate(batch.rows(progress)):
            found.append(one)
            notices += one.notices
            records = to_contrast_set(one.rows)
            table.put({place: records}, is_result=bool(records))
            if not as_json:
                say(*_lines(one), "")
    rows = [row for one in found for row in one.rows]
    count = len(to_contrast_set(rows))
    if not count:
        raise ItivizError(" ".join([describe_counts(rows), *notices[:1], "Nothing was written."]))
    advice = f"Read {out}, as the judge errs too. Then give it to `itiviz build` as --data."
    show(
        as_json,
        {"path": str(out), "rows": count, "notices": notices},
        describe_counts(rows),
        advice,
    )
    table.finish(failures=sum(map(batch.has_failed, found)))


def _lines(one: "CollectedAnswers") -> list[str]:
    """A question, and each of its answers with its label."""
    words = {True: "true", False: "false", None: "neither"}
    answers = [f"[{words[row.label]}] {row.answer} ({row.source})" for row in one.rows]
    return [f"# {one.rows[0].question}", *(f"Notice: {each}" for each in one.notices), *answers]
