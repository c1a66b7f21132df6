"""`itiviz score`, which gives the confidence that each answer in a table is right.

The unsteered model reads each answer, and a *probe* (a classifier of its attention heads and token
probabilities) turns that into a probability. The probe is built in, or comes from a steering file,
or from a *study* that was built from questions with their right answers.
"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import itiviz
from itiviz.cache.keys import fingerprint
from itiviz.cli.options.common import FileOptions, Force, Json
from itiviz.cli.options.steering import ConfidenceOptions
from itiviz.cli.output import progress_bar, say, show
from itiviz.cli.table_file import TableFile
from itiviz.confidence.scores import Score
from itiviz.core.errors import ItivizError
from itiviz.data.catalog import mapped
from itiviz.data.files.cells import tidy
from itiviz.data.questions import AnswerRow, read_answer_rows
from itiviz.models.causal.texts import Decoding, chosen_system
from itiviz.steering.defaults import BUILT_IN


def score(
    file: Annotated[str, Argument(help="A table with the columns question and answer.")],
    *,
    model: Annotated[str | None, Option(help="The model that reads the answers.")] = None,
    steering: Annotated[
        str | None, Option(help="Use the confidence in this steering file.", metavar="FILE")
    ] = None,
    options: ConfidenceOptions,
    system: Annotated[str | None, Option(help="The system prompt of the answers.")] = None,
    out: Annotated[Path | None, Option(help="Also write the rows to a CSV or .xlsx file.")] = None,
    force: Force = False,
    file_options: FileOptions,
    as_json: Json = False,
) -> None:
    """Give the confidence that each answer in a table is right.

    Your other columns are kept. A blank or overlong row gets a notice, and the rest are scored.
    """
    from itiviz.backend.scoring import open_scorer

    study_id = options.confidence_from
    if steering and study_id:
        raise ItivizError("Give --steering or --confidence-from, not both.")
    table = TableFile(out, force=force, inputs=[file, steering], models=[model])
    rows = read_answer_rows(Path(mapped(file, file_options.mapping)).expanduser())
    records = []
    with progress_bar(is_batch=True) as progress:
        progress("Loading the model", 0, 0)
        steering_file = None if steering == BUILT_IN else steering
        source = itiviz.open_study(study_id) if study_id else steering_file
        scorer = open_scorer(source, model, None, options.decline_below)
        decoding = Decoding(system=chosen_system(system, scorer.chat))
        rows = [scorer.checked(row, decoding) for row in rows]
        pairs = [(row.question, row.answer) for row in rows if not row.problem]
        scores = scorer.scores(pairs, decoding)
        with table.writing(fingerprint(pairs, scorer.probe.key, scorer.threshold, decoding)):
            for index, row in enumerate(rows):
                record = _record(row, None if row.problem else next(scores))
                records.append(record)
                table.put({index: [_table_row(row, record)]}, is_result=True)
                progress("Reading answers", index + 1, len(rows))
                if not as_json:
                    say(_line(record))
    table.finish()
    declined = sum(record["declined"] is True for record in records)
    summary = f"\nBelow a confidence of {scorer.threshold:.0%}: {declined:,} of {len(pairs):,}."
    result = {"model": scorer.ref.name, "threshold": scorer.threshold, "answers": records}
    show(as_json, result, summary)


def _record(row: AnswerRow, scored: Score | None) -> dict[str, Any]:
    """Return one row's object for --json. A row that could not be read has only a notice."""
    return {
        "question": row.question,
        "answer": row.answer,
        "confidence": scored.confidence if scored else None,
        "declined": scored.declined if scored else None,
        "doubted": list(scored.doubted) if scored else [],
        "notice": row.problem,
    }


def _table_row(row: AnswerRow, record: dict[str, Any]) -> dict[str, object]:
    """Return the record followed by the file's other columns, renamed if their titles are taken."""
    cells = {**record, "doubted": "; ".join(record["doubted"])}
    for title, value in row.cells.items():
        cells[f"your {title}" if title in cells else title] = value
    return cells


def _line(record: dict[str, Any]) -> str:
    text = tidy(f"{record['question']} {record['answer']}")
    if record["notice"]:
        return f"   -  {text[:80]} ({record['notice']})"
    doubted = record["doubted"]
    note = f" (doubted: {', '.join(doubted)})" if doubted else ""
    return f"{record['confidence']:4.0%}  {text}{note}"
