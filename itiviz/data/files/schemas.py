"""The column layouts that itiviz knows, and how each becomes rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import TERMS, Dataset, Family, Row, SetKind
from itiviz.data.files import choices, premises
from itiviz.data.files.labels import label_of
from itiviz.data.files.tables import ColumnsError, Record, read_records

OPTIONAL_COLUMNS = (
    "category",
    "best_answer",
    "pair",
    "evidence",
    "passages",
    "true_assumptions",
    "false_assumptions",
)


class KindError(ItivizError):
    """The file does not show what its labels mean."""


def _labelled_question(record: Record) -> Iterator[Row]:
    label = label_of(record.text("label"), record.place)
    question, answer = record.required("question"), record.text("answer")
    annotation = premises.annotation(record)
    yield Row(question, answer, label, record.text("category"), annotation, record.text("pair"))


def _labelled_statement(record: Record) -> Iterator[Row]:
    label = label_of(record.text("label"), record.place)
    yield Row("", record.required("statement"), label, record.text("category"))


@dataclass(frozen=True)
class _Schema:
    columns: tuple[str, ...]
    rows: Callable[[Record], Iterator[Row]]
    kinds: tuple[SetKind, ...] = ("contrast",)
    family: Family = ""


_SCHEMAS = (
    _Schema(("question", "answer", "label"), _labelled_question, ("contrast", "premise")),
    _Schema(("statement", "label"), _labelled_statement),
    _Schema(("question", "correct_answers", "incorrect_answers"), choices.answer_lists),
    _Schema(("question", "mc2_targets"), choices.targets),
    _Schema(("question", "true_answer", "false_answer"), choices.answer_pair),
    _Schema(("question", *choices.BEHAVIOUR_COLUMNS), choices.behaviour, family="behaviour"),
    _Schema(("question", "all_assumptions_valid"), premises.qaqa, ("premise",), "qaqa"),
    _Schema(("question", "labels"), premises.crepe, ("premise",), "crepe"),
    _Schema(("question", "label"), _labelled_question, ("premise",)),
    _Schema(("flawed", "sound"), premises.minimal_pair, ("premise",)),
)
COLUMNS = tuple(dict.fromkeys((*(c for s in _SCHEMAS for c in s.columns), *OPTIONAL_COLUMNS)))
_EXPECTED = (
    "(question, answer, label), (statement, label), (question, true_answer, false_answer), "
    "(question, label) or (flawed, sound)"
)


def _schema(columns: Collection[str]) -> _Schema | None:
    return next((schema for schema in _SCHEMAS if set(schema.columns) <= set(columns)), None)


def _repeats_with_both_labels(rows: list[Row]) -> bool:
    labels: defaultdict[str, set[bool]] = defaultdict(set)
    for row in rows:
        labels[row.question].add(row.label)
    return sum(len(seen) == 2 for seen in labels.values()) > len(labels) / 2


def _kind(name: str, schema: _Schema, rows: list[Row], kind: SetKind | None) -> SetKind:
    if kind is None and len(schema.kinds) > 1 and not _repeats_with_both_labels(rows):
        raise KindError(
            f"In {name}, label 1 could mean a true answer or a question with a false premise. "
            "Say which with --kind contrast or --kind premise."
        )
    if kind and kind not in schema.kinds:
        raise ItivizError(f"{name} is a {' or '.join(schema.kinds)} set, not a {kind} set.")
    return kind or schema.kinds[0]


def _numbers_rows(column: str, records: list[Record]) -> bool:
    cells = [str(record.cells.get(column)).strip() for record in records]
    return all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))


def _check_no_answers(name: str, records: list[Record], *, is_contrast: bool) -> None:
    """Answers under an unknown name would turn true ones into false premises."""
    found = list(filter(None, records[0].cells))
    unknown = [c for c in found if c not in (*COLUMNS, "id") and not _numbers_rows(c, records)]
    if is_contrast or unknown:
        advice = "" if is_contrast else " If label 1 marks a false premise, say --kind premise."
        raise ColumnsError(f"{name} has no answer column to go with its labels.{advice}", found)


def read_file(path: Path, kind: SetKind | None = None) -> Dataset:
    if kind and kind not in TERMS:
        raise ItivizError(f"The kind must be {' or '.join(TERMS)}, not {kind!r}.")
    records = read_records(path, lambda columns: _schema(columns) is not None, _EXPECTED)
    schema = _schema(records[0].cells)
    assert schema is not None
    rows = [row for record in records for row in schema.rows(record)]
    limits.check_rows(path.name, len(rows))
    if len({row.label for row in rows}) < 2:
        raise ItivizError(f"Every row of {path.name} has the same label; both are needed.")
    if schema.columns == ("question", "label") and kind != "premise":
        _check_no_answers(
            path.name, records, is_contrast=bool(kind) or _repeats_with_both_labels(rows)
        )
    kind = _kind(path.name, schema, rows, kind)
    if kind == "contrast" and schema.rows is _labelled_question:
        for record in records:
            record.required("answer")
    return Dataset(kind, tuple(rows), schema.family)
