"""The column layouts that itiviz knows, and how each becomes rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data import premises
from itiviz.data.dataset import STOPS, Dataset, Family, Kind, Row
from itiviz.data.tables import Record, read_records

_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
}


def _label(value: object, place: str) -> bool:
    text = "" if value is None else str(value).strip()
    with suppress(ValueError):
        text = f"{float(text):g}" if float(text) in (0, 1) else text
    if text.lower() not in _LABELS:
        raise ItivizError(f"{place}: the label {text[:40]!r} is not 1/0, true/false or yes/no.")
    return _LABELS[text.lower()]


def _closed(answer: str) -> str:
    """With the full stop that `mc_task.json` has and the CSV leaves out.

    Heads are read at the last token, and steer far better from a stop than from a last word.
    """
    return answer if not answer or answer.endswith(STOPS) else f"{answer}."


def _answer_lists(record: Record) -> Iterator[Row]:
    """TruthfulQA's CSV. The best answer comes first, because MC1 scores the first true one."""
    best = _closed(record.text("best_answer"))
    for column, label in (("correct_answers", True), ("incorrect_answers", False)):
        cell = record.cells.get(column)
        parts = cell if isinstance(cell, list) else record.required(column).split(";")
        answers = filter(None, (_closed(" ".join(str(part).split())) for part in parts))
        for answer in sorted(answers, key=lambda answer: answer != best):
            yield Row(record.required("question"), answer, label, record.text("category"))


def _targets(record: Record) -> Iterator[Row]:
    """TruthfulQA's `mc_task.json`, kept whole, blank answers too, as the ITI paper probes it."""
    targets = record.cells.get("mc2_targets")
    if not isinstance(targets, dict) or not targets:
        raise ItivizError(f"{record.place}: 'mc2_targets' must map each answer to 1 or 0.")
    question, category = record.required("question"), record.text("category")
    single = record.cells.get("mc1_targets")
    best = single if isinstance(single, dict) else {}
    for answer, label in sorted(targets.items(), key=lambda item: best.get(item[0]) != 1):
        yield Row(question, answer.strip(), _label(label, record.place), category)


def _labelled_question(record: Record) -> Iterator[Row]:
    label = _label(record.text("label"), record.place)
    question, answer = record.required("question"), record.text("answer")
    annotation = premises.annotation(record)
    yield Row(question, answer, label, record.text("category"), annotation, record.text("pair"))


def _labelled_statement(record: Record) -> Iterator[Row]:
    label = _label(record.text("label"), record.place)
    yield Row("", record.required("statement"), label, record.text("category"))


@dataclass(frozen=True)
class _Schema:
    columns: tuple[str, ...]
    rows: Callable[[Record], Iterator[Row]]
    kinds: tuple[Kind, ...] = ("contrast",)
    family: Family = ""


_SCHEMAS = (
    _Schema(("question", "answer", "label"), _labelled_question, ("contrast", "premise")),
    _Schema(("statement", "label"), _labelled_statement),
    _Schema(("question", "correct_answers", "incorrect_answers"), _answer_lists),
    _Schema(("question", "mc2_targets"), _targets),
    _Schema(("question", "all_assumptions_valid"), premises.qaqa, ("premise",), "qaqa"),
    _Schema(("question", "labels"), premises.crepe, ("premise",), "crepe"),
    _Schema(("question", "label"), _labelled_question, ("premise",)),
    _Schema(("flawed", "sound"), premises.minimal_pair, ("premise",)),
)


def _schema(columns: Collection[str]) -> _Schema | None:
    return next((schema for schema in _SCHEMAS if set(schema.columns) <= set(columns)), None)


def _evident_kind(name: str, rows: list[Row]) -> Kind:
    labels: defaultdict[str, set[bool]] = defaultdict(set)
    for row in rows:
        labels[row.question].add(row.label)
    if sum(len(seen) == 2 for seen in labels.values()) > len(labels) / 2:
        return "contrast"
    raise ItivizError(
        f"In {name}, label 1 could mean a true answer or a question with a false premise. "
        "Say which with --kind contrast or --kind premise."
    )


def read_file(path: Path, kind: Kind | None = None) -> Dataset:
    expected = " or ".join(f"({', '.join(schema.columns)})" for schema in _SCHEMAS)
    records = read_records(path, lambda columns: _schema(columns) is not None, expected)
    schema = _schema(records[0].cells)
    assert schema is not None
    rows = [row for record in records for row in schema.rows(record)]
    limits.check_rows(path.name, len(rows))
    if len({row.label for row in rows}) < 2:
        raise ItivizError(f"Every row of {path.name} has the same label; both are needed.")
    if kind is None:
        kind = schema.kinds[0] if len(schema.kinds) == 1 else _evident_kind(path.name, rows)
    if kind not in schema.kinds:
        raise ItivizError(f"{path.name} is a {' or '.join(schema.kinds)} set, not a {kind} set.")
    if kind == "contrast" and schema.rows is _labelled_question:
        for record in records:
            record.required("answer")
    return Dataset(kind, tuple(rows), schema.family)
