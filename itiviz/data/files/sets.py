"""Reads a user's file as a `Dataset`, which is a contrast set or a premise set.

In a contrast set, label 1 marks a true answer. In a premise set it marks a flawed question, which
assumes something false, and 0 marks a sound one. The steps are:

1. Open the table, and recognise its columns as one of the known layouts (a `Schema`).
2. Read the label column, if the layout has one.
3. Turn each line of the file (a `Record`) into labelled rows.
4. Settle the kind. A file that could be either is refused until the user says which it is.
5. If the user has named the set's poles, give label 1 to the rows of the wanted one.

A `mapping` is what the user has said about how to read the file, such as `--column label=Grade`. A
schema's `columns` are itiviz's names for its columns, and its `names` are the file's.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import TERMS, Dataset, Row, SetKind
from itiviz.data.files.cells import Record, read_number_lists
from itiviz.data.files.labels import (
    ParsedLabels,
    names_mistakes,
    names_soundness,
    parse_labels,
    quoted_list,
)
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.schemas import ANSWER_COLUMNS, COLUMNS, EXPECTED, Schema, schema_of
from itiviz.data.files.tables import ColumnsError, Table, open_table
from itiviz.data.poles import PolesError
from itiviz.data.questions import has_answers
from itiviz.data.uploads import mapping_of


class KindError(ItivizError):
    """The file does not show what its labels mean."""


def open_set(path: Path, mapping: FileMapping) -> tuple[Table, Schema | None]:
    """Open the file's table, and find its layout. That is None if its columns fit none."""
    mapped = [ours for ours, theirs in mapping.columns.items() if theirs]
    table = open_table(path, lambda names: schema_of(names, mapped) is not None, mapping)
    return table, schema_of(table.names, mapped)


def read_file(
    path: Path, kind: SetKind | None = None, mapping: FileMapping | None = None
) -> Dataset:
    """Read a file as a set. With no `mapping`, any that was saved for this path is used."""
    mapping = mapping or mapping_of(path)
    if kind is None and mapping.kind != "quiz":
        kind = mapping.kind
    if kind:
        limits.check_choice("kind", kind, TERMS)
    if not mapping.names_poles:
        return _read_as_labelled(path, kind, mapping)
    if kind == "premise":
        raise PolesError("A premise set has flawed and sound questions, and cannot name poles.")
    poles = mapping.chosen_poles()
    dataset = _read_as_labelled(path, "contrast", mapping)
    rows = dataset.rows
    if mapping.wants_label_0:
        rows = tuple(replace(row, label=not row.label) for row in rows)
    meaning = (
        f"{dataset.meaning} A positive α steers toward {poles.wanted}, and more {poles.wanted} "
        "answers count as helping."
    )
    return replace(dataset, rows=rows, poles=poles, meaning=meaning)


def _read_as_labelled(path: Path, kind: SetKind | None, mapping: FileMapping) -> Dataset:
    """Steps 1 to 4."""
    table, schema = open_set(path, mapping)
    try:
        records = table.records(EXPECTED, mapping)
    except ColumnsError as error:
        if has_answers(table.names):
            error.flags += " If every answer is right, build a study with --kind quiz."
        raise
    assert schema  # Without one, `records` has raised.
    # A (question, label) file that is asked for as a contrast set gets a more helpful error later.
    if kind and kind not in schema.kinds and schema.names != ("question", "label"):
        raise ItivizError(f"{path.name} is a {' or '.join(schema.kinds)} set, not a {kind} set.")

    for record in records:  # The schema's reader looks for the cells under our names.
        values = [record.cells.get(name) for name in schema.names]
        record.cells.update(zip(schema.columns, values, strict=True))
    for column in set(schema.columns) & set(ANSWER_COLUMNS):
        read_number_lists(records, column)  # This turns cells like "[1968, 1970]" into lists.
    if "label" in schema.columns:
        return _read_with_labels(table, schema, records, kind, mapping)
    if mapping.true_label is not None or mapping.false_labels:
        raise ItivizError(f"{path.name} is read without a label column, so no value can be true.")
    rows = _rows(path.name, schema, records)
    return Dataset(schema.kinds[0], rows, schema.family, _describe_columns(table, schema, mapping))


def _describe_columns(table: Table, schema: Schema, mapping: FileMapping) -> str:
    """Tell the user where the labels come from, in a layout without a `label` column."""
    titles = [repr(table.title(name)) for name in schema.names]
    if len(titles) == 2 and schema.columns[0] == "question":
        which = f" Label 1 counts as {mapping.poles[0]}." if mapping.poles else ""
        return f"The column {titles[-1]} holds the labels.{which}"
    first, second = ("true", "false") if schema.kinds[0] == "contrast" else ("flawed", "sound")
    if mapping.poles:
        first, second = mapping.poles
    return f"The column {titles[-2]} counts as {first}, and {titles[-1]} as {second}."


def _read_with_labels(
    table: Table, schema: Schema, records: list[Record], kind: SetKind | None, mapping: FileMapping
) -> Dataset:
    """Steps 2 to 4, for a layout with a `label` column. `kind` is None unless the user gave it."""
    title = table.title(schema.names[-1])  # The label is the last column of every such layout.
    set_kind = kind or schema.kinds[0]
    if mapping.poles:
        mapping = _with_labels_named_like_poles(mapping, records)
    if schema.names_mistakes and mapping.true_label is None:
        # The layout's label says whether an answer is hallucinated, so "no" marks a true one.
        mapping = replace(mapping, true_label="no")
    # A title may suggest that its 1 is our 0, as `is_valid` does in a premise set and `is_wrong`
    # in a contrast set. Then `parse_labels` makes the user say which value is which.
    may_be_inverted = names_soundness(title) if set_kind == "premise" else names_mistakes(title)
    parsed = parse_labels(records, title, mapping, may_be_inverted=may_be_inverted)
    labelled = []
    for record, label in parsed.records:
        record.cells["label"] = label
        labelled.append(record)
    rows = _rows(table.file, schema, labelled)

    if schema.names == ("question", "label") and kind != "premise":
        is_contrast = kind == "contrast" or _most_questions_have_both_labels(rows)
        _check_no_answers(table, records, is_contrast=is_contrast)
    if kind is None and len(schema.kinds) > 1 and not _most_questions_have_both_labels(rows):
        raise KindError(
            f"In {table.file}, label 1 could mean a true answer or a false premise. "
            "Say which kind of set it is.",
            flags="Give --kind contrast or --kind premise.",
        )
    if set_kind == "contrast":
        for record in labelled:
            if not next(schema.rows(record)).answer:
                raise ItivizError(f"{record.place}: 'answer' is empty.")
    else:  # A premise set has a row for each question, however many answers it lists.
        rows = tuple(next(schema.rows(record)) for record in labelled)
    meaning = _describe_labels(set_kind, title, parsed, mapping)
    return Dataset(set_kind, rows, schema.family, meaning, skipped=len(records) - len(labelled))


def _with_labels_named_like_poles(mapping: FileMapping, records: list[Record]) -> FileMapping:
    """Where the label column spells out a pole, read it as that pole and never as the other."""
    first, second = mapping.poles
    if mapping.true_label is None:
        values = {record.text("label").casefold() for record in records}
        return replace(mapping, true_label=first) if first.casefold() in values else mapping
    if mapping.true_label.casefold() == second.casefold():
        raise PolesError(
            f"Rows labelled {second} would count as {first}. The first pole is that of label 1, "
            f"so name {second} first."
        )
    return mapping


def _describe_labels(kind: SetKind, title: str, parsed: ParsedLabels, mapping: FileMapping) -> str:
    one, zero = ("true", "false") if kind == "contrast" else ("flawed (a false premise)", "sound")
    if mapping.poles:
        one, zero = mapping.poles
    return (
        f"A row counts as {one} where {title!r} is {quoted_list(parsed.true_spellings, ' or ')}, "
        f"and as {zero} where it is {quoted_list(parsed.false_spellings, ' or ')}."
    )


def _rows(file: str, schema: Schema, records: list[Record]) -> tuple[Row, ...]:
    """All of the records' rows, among which both labels must occur.

    Limits are checked row by row, since one cell can hold many answers to a long question.
    """
    rows = []
    characters = 0
    for record in records:
        for row in schema.rows(record):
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


def _most_questions_have_both_labels(rows: Sequence[Row]) -> bool:
    """Whether most questions occur with both labels, as they can only in a contrast set."""
    distinct = {(row.question, row.label) for row in rows}
    label_counts = Counter(question for question, _ in distinct)
    return sum(count == 2 for count in label_counts.values()) > len(label_counts) / 2


def _is_row_number(column: str, records: list[Record]) -> bool:
    """Whether the column holds rising whole numbers, as an index does."""
    # No index has over 18 digits, and `int` refuses a very long text.
    cells = (str(record.cells.get(column)).strip()[:18] for record in records)
    return all(a.isdecimal() and b.isdecimal() and int(a) < int(b) for a, b in pairwise(cells))


def _check_no_answers(table: Table, records: list[Record], *, is_contrast: bool) -> None:
    """Refuse a (question, label) file that may have answers under a name that we do not know.

    Read as a premise set, its true answers would turn into false premises.
    """
    unknown = [name for name in table.names if name not in (*COLUMNS, "id", "")]
    if not is_contrast and all(_is_row_number(column, records) for column in unknown):
        return
    error = ColumnsError(f"{table.file} has no answer column to go with its labels.", table.titles)
    if not is_contrast:
        error.flags += " If label 1 marks a false premise, say --kind premise."
    raise error
