"""A file as a contrast set or a premise set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import TERMS, Dataset, Row, SetKind
from itiviz.data.files.cells import Record, read_number_lists
from itiviz.data.files.labels import labelled, listing, names_mistakes, names_soundness
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.schemas import ANSWER_COLUMNS, COLUMNS, EXPECTED, Schema, schema_of
from itiviz.data.files.tables import ColumnsError, Table, open_table
from itiviz.data.questions import has_answers
from itiviz.data.uploads import mapping_of


class KindError(ItivizError):
    """The file does not show what its labels mean."""


def open_set(path: Path, mapping: FileMapping) -> tuple[Table, Schema | None]:
    mapped = [ours for ours, theirs in mapping.columns.items() if theirs]
    table = open_table(path, lambda names: schema_of(names, mapped) is not None, mapping)
    return table, schema_of(table.names, mapped)


def read_file(
    path: Path, kind: SetKind | None = None, mapping: FileMapping | None = None
) -> Dataset:
    """By default under a mapped copy's own mapping."""
    mapping = mapping or mapping_of(path)
    if kind := kind or mapping.kind:
        limits.check_choice("kind", kind, TERMS)
    table, schema = open_set(path, mapping)
    try:
        records = table.records(EXPECTED, mapping)
    except ColumnsError as error:
        error.flags += " If every answer is right, see `itiviz mistakes`." * has_answers(
            table.names
        )
        raise
    assert schema
    if kind and kind not in schema.kinds and schema.names != ("question", "label"):
        raise ItivizError(f"{path.name} is a {' or '.join(schema.kinds)} set, not a {kind} set.")
    for record in records:
        record.cells.update(
            zip(schema.columns, [record.cells.get(n) for n in schema.names], strict=True)
        )
    for column in set(schema.columns) & set(ANSWER_COLUMNS):
        read_number_lists(records, column)
    if "label" in schema.columns:
        return _of_labels(table, schema, records, kind, mapping)
    if mapping.true_label is not None or mapping.false_labels:
        raise ItivizError(f"{path.name} is read without a label column, so no value can be true.")
    kind, titles = schema.kinds[0], [repr(table.title(name)) for name in schema.names]
    sides = TERMS[kind][:2][:: 1 if kind == "contrast" else -1]
    has_sides = len(titles) == 3 or schema.columns[0] != "question"
    meaning = "{0} counts as {2}, and {1} as {3}." if has_sides else "{1} holds the labels."
    said = "The column " + meaning.format(*titles[-2:], *sides)
    return Dataset(kind, _rows(path.name, schema, records), schema.family, said)


def _of_labels(
    table: Table, schema: Schema, records: list[Record], kind: SetKind | None, mapping: FileMapping
) -> Dataset:
    title = table.title(schema.names[-1])
    if schema.names_mistakes and mapping.true_label is None:
        mapping = replace(mapping, true_label="no")
    names_opposite = names_soundness if (kind or schema.kinds[0]) == "premise" else names_mistakes
    kept, ones, zeros = labelled(records, title, mapping, is_doubtful=names_opposite(title))
    for record, label in kept:
        record.cells["label"] = label
    rows = _rows(table.file, schema, [record for record, _ in kept])
    if schema.names == ("question", "label") and kind != "premise":
        _check_no_answers(table, records, is_contrast=bool(kind) or _repeats(rows))
    if kind is None and len(schema.kinds) > 1 and not _repeats(rows):
        raise KindError(
            f"In {table.file}, label 1 could mean a true answer or a false premise. "
            "Say which kind of set it is.",
            flags="Give --kind contrast or --kind premise.",
        )
    kind = kind or schema.kinds[0]
    if kind == "contrast":
        for record, _ in kept:
            if not next(schema.rows(record)).answer:
                raise ItivizError(f"{record.place}: 'answer' is empty.")
    else:  # A premise set has a row for each question, however many answers it lists.
        rows = tuple(next(schema.rows(record)) for record, _ in kept)
    one, zero = ("true", "false") if kind == "contrast" else ("flawed (a false premise)", "sound")
    said = (
        f"A row counts as {one} where {title!r} is {listing(ones, ' or ')}, "
        f"and as {zero} where it is {listing(zeros, ' or ')}."
    )
    return Dataset(kind, rows, schema.family, said, skipped=len(records) - len(kept))


def _rows(file: str, schema: Schema, records: list[Record]) -> tuple[Row, ...]:
    """Counted as they come, since one cell can hold many answers to a long question."""
    rows, characters = [], 0
    for row in (row for record in records for row in schema.rows(record)):
        rows.append(row)
        characters += len(row.question) + len(row.answer)
        if len(rows) > limits.ROWS or characters > limits.TEXT_CHARACTERS:
            raise ItivizError(
                f"{file} has too many rows or too much text; the limit is {limits.ROWS:,} rows "
                f"and {limits.TEXT_CHARACTERS:,} characters."
            )
    if len({row.label for row in rows}) < 2:
        raise ItivizError(f"Every row of {file} has the same label; both are needed.")
    return tuple(rows)


def _repeats(rows: Sequence[Row]) -> bool:
    """Whether most questions come with both labels."""
    labels = Counter(question for question, _ in {(row.question, row.label) for row in rows})
    return sum(count == 2 for count in labels.values()) > len(labels) / 2


def _numbers_rows(column: str, records: list[Record]) -> bool:
    cells = (str(record.cells.get(column)).strip()[:18] for record in records)
    return all(a.isdecimal() and b.isdecimal() and int(a) < int(b) for a, b in pairwise(cells))


def _check_no_answers(table: Table, records: list[Record], *, is_contrast: bool) -> None:
    """Answers under an unknown name would turn true ones into false premises."""
    unknown = (c for c in table.names if c not in (*COLUMNS, "id", ""))
    if is_contrast or not all(_numbers_rows(column, records) for column in unknown):
        error = ColumnsError(
            f"{table.file} has no answer column to go with its labels.", table.titles
        )
        error.flags += " If label 1 marks a false premise, say --kind premise." * (not is_contrast)
        raise error
