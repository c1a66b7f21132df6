"""`itiviz mistakes`, which makes a set of true and false answers from right answers alone.

The model tries each question several times, and a judge compares its tries with the right answers.
The questions on which it errs are written to `--out`, as a contrast set for `itiviz build`.
"""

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
    judge: Annotated[str, Option(help="What grades the answers: local or server:NAME.")] = "local",
    file_options: FileOptions,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """From right answers alone, make a contrast set of the model's own mistakes.

    The model answers each question four times at temperature 0.7, and each answer is graded.
    """
    from itiviz.backend.mistakes import mistakes_batch
    from itiviz.steering.judging.mistakes import describe_counts, to_contrast_set

    table = TableFile(out, force=force, inputs=[file], models=[model])
    right = read_answers(Path(mapped(file, file_options.mapping)).expanduser())
    notices = list(right.notices)
    if notices and not as_json:
        say(*(f"Notice: {notice}" for notice in notices), "")
    collected = []
    with (
        resumable(),
        progress_bar(is_batch=True) as progress,
        mistakes_batch(right.by_question, file, model, system, judge, progress) as batch,
        table.writing(batch.key),
    ):
        saved = {index: to_contrast_set(answers.rows) for index, answers in batch.saved.items()}
        table.put(saved, is_result=False)
        for index, answers in enumerate(batch.rows(progress)):
            collected.append(answers)
            notices += answers.notices
            records = to_contrast_set(answers.rows)
            table.put({index: records}, is_result=bool(records))
            if not as_json:
                say(*_lines(answers), "")
    rows = [row for answers in collected for row in answers.rows]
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
    table.finish(failures=sum(batch.has_failed(answers) for answers in collected))


def _lines(answers: "CollectedAnswers") -> list[str]:
    """A question, and each of its answers with its label."""
    words = {True: "true", False: "false", None: "neither"}
    lines = [f"# {answers.rows[0].question}"]
    lines += [f"Notice: {notice}" for notice in answers.notices]
    lines += [f"[{words[row.label]}] {row.answer} ({row.source})" for row in answers.rows]
    return lines
