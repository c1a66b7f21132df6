"""The form in which a user says how to read their table.

They choose the sheet and the header row, then a *layout* (what each row holds), then a column for
each of the layout's *roles* (such as "question" or "label"), and last what the labels mean. Their
choices collect in a `FileMapping`, which `files.py` reads the table with.

A layout's `content` is "contrast" (true and false answers), "premise" (*flawed* questions, which
assume something false, and *sound* ones), "documents" or "questions". A `TableOutline` is the table
as the present mapping reads it: which column has each role, and the counts of its labels. A
`Binding` is a widget's name, the value that it shows, and the function that receives its edits.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import streamlit as st

from itiviz.cache.keys import fingerprint
from itiviz.core.errors import ItivizError
from itiviz.data import previews, uploads
from itiviz.data.files.cells import tidy
from itiviz.data.files.labels import is_label
from itiviz.data.files.mapping import FileMapping
from itiviz.data.files.tables import Table
from itiviz.data.poles import PolesError
from itiviz.data.previews import Content, TableOutline
from itiviz.ui.shared import visitor
from itiviz.ui.shared.widgets import Binding


class RowLayout(NamedTuple):
    """What each row of a table holds: the roles that need a column, and those that may have one."""

    content: Content
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional


_LAYOUTS = {
    "A question, an answer and a label": RowLayout(
        "contrast", ("question", "answer", "label"), ("category",)
    ),
    "A question, a true and a false answer": RowLayout(
        "contrast", ("question", "true_answer", "false_answer"), ("category",)
    ),
    "A question and its right answer": RowLayout("quiz", ("question", "answer")),
    "A statement and a label": RowLayout("contrast", ("statement", "label"), ("category", "pair")),
    "A question, labelled flawed or sound": RowLayout(
        "premise", ("question", "label"), ("category", "evidence", "pair")
    ),
    "A flawed question and its sound twin": RowLayout(
        "premise", ("flawed", "sound"), ("category",)
    ),
    "A document": RowLayout("documents", ("text",), ("title", "url")),
    "A question": RowLayout("questions", ("question",)),
}
_SHOWN_ROWS = 6
_SHOWN_COLUMNS = 26
_OFFERED_COLUMNS = 1_000


@dataclass
class MappingDraft:
    """One visitor's mapping of one file, which may be unfinished."""

    key: str  # Identifies the file's content, and makes the form's widget names unique.
    mapping: FileMapping
    layout_title: str = ""  # Empty until the user has chosen a layout or a column.
    is_expanded: bool = False
    last_path: Path | None = None  # The path by which the file was last opened.

    def update(self, **changes: Any) -> None:
        self.mapping = replace(self.mapping, **changes)

    @property
    def is_complete(self) -> bool:
        """Whether the user has chosen a layout and every column that it requires."""
        if not self.layout_title:
            return False
        return all(self.mapping.columns.get(role) for role in _LAYOUTS[self.layout_title].required)


def draft_of(path: Path, content_hash: str, accepted: Sequence[Content]) -> MappingDraft:
    """Return this visitor's draft for a file.

    `path` may be a small file that points to a table and holds a saved mapping for it. All paths to
    one table share one draft, which adopts such a saved mapping whenever the path changes.
    """
    key = fingerprint(content_hash, accepted)  # One file can be both a set and evidence.
    draft = visitor.setdefault(f"mapping {key}", MappingDraft(key, FileMapping()))
    saved_mapping = uploads.mapping_of(path)
    # `given` holds the mapping's fields that are not at their defaults.
    if saved_mapping.given and draft.last_path != path:
        draft.mapping = saved_mapping
    draft.last_path = path
    return draft


def editor(path: Path, draft: MappingDraft, accepted: Sequence[Content], *, expand: bool) -> None:
    """Draw the form, offering the layouts whose content the page accepts."""
    content = accepted[0] if len(accepted) == 1 else None  # None lets the reader detect it.
    try:
        outline = _cached_outline(path, draft.key, content, msgspec.json.encode(draft.mapping))
    except ItivizError:  # The file cannot be read at all, and the page has said so.
        return
    if expand:
        draft.is_expanded = True
    with st.expander("Sheet, header, columns and labels", expanded=draft.is_expanded):
        with st.container(horizontal=True):
            _sheet_and_header_boxes(draft, outline.table)
            layout_title = _layout_box(draft, outline, accepted)
        if layout_title:
            with st.container(horizontal=True):
                _column_boxes(draft, outline, layout_title)
            layout = _LAYOUTS[layout_title]
            if "label" in layout.required and outline.labels:
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    _label_boxes(draft, outline.labels, layout)
        _show_first_rows(outline.table)


def poles_editor(draft: MappingDraft) -> None:
    """Draw the boxes that name the set's two poles, and that say which one is wanted."""
    names = draft.mapping.poles or ("", "")

    def rename(index: int, name: str) -> None:
        renamed = list(draft.mapping.poles or ("", ""))
        is_wanted = draft.mapping.want and draft.mapping.want == renamed[index]
        renamed[index] = tidy(name)
        if is_wanted:
            draft.update(want=renamed[index])
        draft.update(poles=tuple(renamed) if any(renamed) else ())

    # The label and the example of each pole's box.
    boxes = {
        "Label 1, matching or chosen answers are": "sycophantic",
        "The other answers are": "independent",
    }
    section = st.expander("Not about true and false? Name the two poles")
    with section, st.container(horizontal=True):
        for index, (label, example) in enumerate(boxes.items()):
            binding = Binding(f"pole {index} {draft.key}", names[index], partial(rename, index))
            st.text_input(label, placeholder=f"For example {example}", **binding.for_input())
        binding = Binding(
            f"want {draft.key}", draft.mapping.want, lambda name: draft.update(want=name)
        )
        st.selectbox(
            "I want more answers that are",
            placeholder="Choose a pole",
            help="A positive α steers toward this pole, and more of it counts as helping.",
            **binding.for_select({name: name for name in names if name}),
        )


@lru_cache(maxsize=4)
def _cached_outline(
    path: Path, draft_key: str, content: Content | None, mapping_json: bytes
) -> TableOutline:
    """Read the table's sheets, columns and labels.

    The mapping comes as JSON to be hashable, and `draft_key` is only part of the cache key.
    """
    mapping = msgspec.json.decode(mapping_json, type=FileMapping)
    return previews.outline(str(path), content, mapping)


def _sheet_and_header_boxes(draft: MappingDraft, table: Table) -> None:
    """Draw both boxes. Another sheet or header has other columns, so each resets the mapping."""

    def choose_sheet(sheet: str) -> None:
        draft.mapping = FileMapping(sheet=sheet)
        draft.layout_title = ""

    def choose_header(row_number: int) -> None:
        draft.mapping = FileMapping(sheet=table.sheet or None, header=row_number)
        draft.layout_title = ""

    if len(table.sheets) > 1:
        # `rivals` are other sheets that would do as well. If there are any, the box starts empty,
        # so that the user has to choose.
        binding = Binding(f"sheet {draft.key}", "" if table.rivals else table.sheet, choose_sheet)
        sheets = {name: name for name in table.sheets}
        st.selectbox("Sheet", width=200, **binding.for_select(sheets))
    if table.header is not None:  # JSON and Parquet have no header row to choose.
        rows = {0: "None"}  # Rows count from 1, and 0 means that there is no header.
        for row_number, cells in table.top:  # The first few filled rows.
            rows[row_number] = f"Row {row_number}: {tidy(str(cells[0])[:30])}"
        binding = Binding(f"header {draft.key}", table.header, choose_header)
        st.selectbox("Header", width=200, **binding.for_select(rows))


def _layout_box(draft: MappingDraft, outline: TableOutline, accepted: Sequence[Content]) -> str:
    """Draw the box and return the layout's title.

    The title is empty if the reader recognises a layout that is not offered here, as TruthfulQA's.
    """
    offered = [title for title, layout in _LAYOUTS.items() if layout.content in accepted]
    shown = draft.layout_title or _guess_layout(draft.mapping, outline, offered)
    binding = Binding(f"layout {draft.key}", shown, partial(_apply_layout, draft, outline))
    options = {title: title for title in offered}
    st.selectbox("Each row has", placeholder="A known layout", **binding.for_select(options))
    return shown if shown in offered else ""


def _guess_layout(mapping: FileMapping, outline: TableOutline, offered: list[str]) -> str:
    """Return the title of the layout that the table is now read in, or one to start from."""
    candidates = [title for title in offered if mapping.kind in (None, _LAYOUTS[title].content)]
    if not outline.table.fits:  # The reader does not find the columns that it needs.
        return candidates[0] if candidates else ""
    with_all_columns = [
        title
        for title in candidates
        if all(outline.columns.get(role) for role in _LAYOUTS[title].required)
    ]
    # Prefer a layout whose columns the mapping itself names to one whose columns were detected.
    for title in with_all_columns:
        if all(role in mapping.columns for role in _LAYOUTS[title].required):
            return title
    return with_all_columns[0] if with_all_columns else ""


def _show_first_rows(table: Table) -> None:
    titles = table.titles[:_SHOWN_COLUMNS]
    below_header = [cells for number, cells in table.top if number > (table.header or 0)]
    rows = []
    for cells in below_header[:_SHOWN_ROWS]:
        row = {}
        for title, cell in zip(titles, cells, strict=False):
            row[title] = "" if cell is None else tidy(str(cell)[:200])
        rows.append(row)
    st.dataframe(rows, hide_index=True)


def _apply_layout(
    draft: MappingDraft,
    outline: TableOutline,
    layout_title: str,
    changed_role: str | None = None,
    new_column: str | None = None,
) -> None:
    """Write a layout to the mapping, and optionally give one of its roles a new column.

    The mapping gets everything that the form shows, so nothing is left to be guessed differently.
    """
    layout = _LAYOUTS[layout_title]
    columns = {}
    for role in layout.roles:
        column = outline.columns.get(role, "")
        columns[role] = "" if column == new_column else column  # A column has only one role.
    if changed_role is not None and new_column is not None:
        columns[changed_role] = new_column
    if columns.get("label") != outline.columns.get("label"):
        draft.mapping = FileMapping()  # Forget what the old label column's values meant.
    draft.layout_title = layout_title
    draft.is_expanded = True
    draft.update(
        columns=columns,
        sheet=outline.table.sheet or None,
        header=outline.table.header,
        kind=layout.content if layout.content in ("contrast", "premise", "quiz") else None,
    )


def _column_boxes(draft: MappingDraft, outline: TableOutline, layout_title: str) -> None:
    layout = _LAYOUTS[layout_title]
    columns = {title: title for title in outline.table.titles[:_OFFERED_COLUMNS]}
    for role in layout.roles:
        choose_column = partial(_apply_layout, draft, outline, layout_title, role)
        binding = Binding(f"{role} {draft.key}", outline.columns.get(role, ""), choose_column)
        options = columns if role in layout.required else {"": "None", **columns}
        label = "URL" if role == "url" else role.replace("_", " ").capitalize()
        st.selectbox(label, placeholder="Pick a column", width=170, **binding.for_select(options))


def _label_boxes(draft: MappingDraft, value_counts: dict[str, int], layout: RowLayout) -> None:
    """Ask which of the label column's values means 1, which mean 0, and what to do with others."""
    positive, negative = ("true", "false") if layout.content == "contrast" else ("flawed", "sound")
    mapping = draft.mapping
    with suppress(PolesError):  # Only names that have passed the check may stand in Markdown.
        if mapping.chosen_poles().are_named:
            positive, negative = mapping.poles

    def choose_positive(chosen: str) -> None:
        false_labels = tuple(value for value in mapping.false_labels if value != chosen)
        draft.update(true_label=chosen, false_labels=false_labels)

    def choose_negative(chosen: tuple[str, ...]) -> None:
        draft.update(false_labels=chosen)

    def choose_skipping(skip: bool) -> None:
        draft.update(skip_unlabelled=skip)

    options = {value: f"{value[:40]} ({count:,})" for value, count in value_counts.items() if value}
    has_usual_values = any(is_label(value) for value in value_counts)
    binding = Binding(f"true {draft.key}", mapping.true_label or "", choose_positive)
    st.selectbox(
        f"The value that means {positive}",
        placeholder="1, true or yes" if has_usual_values else "Choose one",
        width=220,
        **binding.for_select(options),
    )
    # With just two values, neither of them blank, the one that was not chosen must mean 0.
    if len(value_counts) > 2 or "" in value_counts:
        other_values = [value for value in value_counts if value != mapping.true_label]
        binding = Binding(f"false {draft.key}", mapping.false_labels, choose_negative)
        st.multiselect(
            f"Values that mean {negative}",
            width=280,
            format_func=lambda value: value or "Blank",
            **binding.for_multiselect(other_values),
        )
    binding = Binding(f"skip {draft.key}", mapping.skip_unlabelled, choose_skipping)
    st.checkbox("Skip rows with neither label", **binding.for_input())
