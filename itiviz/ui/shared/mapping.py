"""The form in which a user says how to read a table."""

from collections.abc import Sequence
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
from itiviz.data.previews import Content, TableOutline
from itiviz.ui.shared import visitor, widgets


class Layout(NamedTuple):
    content: Content
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()


_LAYOUTS = {
    "A question, an answer and a label": Layout(
        "contrast", ("question", "answer", "label"), ("category",)
    ),
    "A question, a true and a false answer": Layout(
        "contrast", ("question", "true_answer", "false_answer"), ("category",)
    ),
    "A statement and a label": Layout("contrast", ("statement", "label"), ("category", "pair")),
    "A question, labelled flawed or sound": Layout(
        "premise", ("question", "label"), ("category", "evidence", "pair")
    ),
    "A flawed question and its sound twin": Layout("premise", ("flawed", "sound"), ("category",)),
    "A document": Layout("documents", ("text",), ("title", "url")),
    "A question": Layout("questions", ("question",)),
}
_SHOWN_ROWS, _SHOWN_COLUMNS, _OFFERED_COLUMNS = 6, 26, 1_000


@dataclass
class Draft:
    """One visitor's mapping of one file, which may be unfinished."""

    key: str
    mapping: FileMapping
    layout: str = ""
    is_open: bool = False
    source: Path | None = None

    def set(self, name: str, value: object) -> None:
        changes: dict[str, Any] = {name: value}
        self.mapping = replace(self.mapping, **changes)


def draft_of(path: Path, digest: str, contents: Sequence[Content]) -> Draft:
    """It starts from a stand-in's own mapping, and is the same for a file and its stand-ins."""
    key = fingerprint(digest, contents)  # One file can be both a set and evidence.
    draft = visitor.kept(f"mapping {key}", Draft(key, FileMapping()))
    if (own := uploads.mapping_of(path)).given and draft.source != path:
        draft.mapping = own
    draft.source = path
    return draft


def is_complete(draft: Draft) -> bool:
    """Whether the user has chosen every column that is needed."""
    needed = _LAYOUTS[draft.layout].needed if draft.layout else ()
    return bool(needed) and all(draft.mapping.columns.get(name) for name in needed)


@lru_cache(maxsize=4)
def _outline(path: Path, key: str, content: Content | None, mapping: bytes) -> TableOutline:
    return previews.outline(str(path), content, msgspec.json.decode(mapping, type=FileMapping))


def editor(path: Path, draft: Draft, contents: Sequence[Content], *, is_needed: bool) -> None:
    try:
        content = contents[0] if len(contents) == 1 else None
        found = _outline(path, draft.key, content, msgspec.json.encode(draft.mapping))
    except ItivizError:  # The file cannot be read at all, and the page has said so.
        return
    draft.is_open |= is_needed
    with st.expander("Sheet, header, columns and labels", expanded=draft.is_open):
        with st.container(horizontal=True):
            _place(draft, found.table)
            layout = _layout(draft, found, contents)
        _first_rows(found.table)
        if layout:
            with st.container(horizontal=True):
                _columns(draft, found, layout)
            if "label" in layout.needed and found.labels:
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    _labels(draft, found.labels, layout)


def _place(draft: Draft, table: Table) -> None:
    """Another sheet or header has other columns, so their choice starts again."""

    def move(**place: Any) -> None:
        draft.mapping, draft.layout = FileMapping(**place), ""

    if len(table.sheets) > 1:
        sheets, shown = {name: name for name in table.sheets}, "" if table.rivals else table.sheet
        tied = widgets.one_of(f"sheet {draft.key}", sheets, shown, edit=lambda s: move(sheet=s))
        st.selectbox("Sheet", width=200, **tied)
    if table.header is not None:
        rows = {0: "None"} | {n: f"Row {n}: {tidy(str(cells[0])[:30])}" for n, cells in table.top}
        sheet = table.sheet or None
        tied = widgets.one_of(
            f"header {draft.key}", rows, table.header, edit=lambda n: move(sheet=sheet, header=n)
        )
        st.selectbox("Header", width=200, **tied)


def _layout(draft: Draft, found: TableOutline, contents: Sequence[Content]) -> Layout | None:
    """None for a layout that is read as it is, such as TruthfulQA's."""
    offered = {title: each for title, each in _LAYOUTS.items() if each.content in contents}
    own = [t for t, each in offered.items() if draft.mapping.kind in (None, each.content)]
    fitting = [title for title in own if all(map(found.columns.get, offered[title].needed))]
    fitting.sort(key=lambda title: not draft.mapping.columns.keys() >= {*offered[title].needed})
    shown = draft.layout or next(iter(fitting if found.table.fits else own), "")

    def choose(title: str) -> None:
        draft.layout = title
        _choose(draft, found, offered[title], {})

    titles = {title: title for title in offered}
    tied = widgets.one_of(f"layout {draft.key}", titles, shown, edit=choose)
    st.selectbox("Each row has", placeholder="A known layout", **tied)
    return offered.get(shown)


def _first_rows(table: Table) -> None:
    titles = table.titles[:_SHOWN_COLUMNS]
    below = [cells for number, cells in table.top if number > (table.header or 0)][:_SHOWN_ROWS]
    texts = (
        [tidy(str("" if cell is None else cell)[:200]) for cell in cells[:_SHOWN_COLUMNS]]
        for cells in below
    )
    st.dataframe([dict(zip(titles, row, strict=False)) for row in texts], hide_index=True)


def _choose(draft: Draft, found: TableOutline, layout: Layout, change: dict[str, str]) -> None:
    """Says all that the form shows, so that nothing is left to be guessed differently."""
    columns = {name: found.columns.get(name, "") for name in (*layout.needed, *layout.optional)}
    columns = {
        name: "" if title in change.values() else title for name, title in columns.items()
    } | change
    is_same = columns.get("label") == found.columns.get("label")
    draft.layout = next(title for title, each in _LAYOUTS.items() if each is layout)
    draft.is_open = True
    draft.mapping = replace(
        draft.mapping if is_same else FileMapping(),
        columns=columns,
        sheet=found.table.sheet or None,
        header=found.table.header,
        kind=layout.content if layout.content in ("contrast", "premise") else None,
    )


def _columns(draft: Draft, found: TableOutline, layout: Layout) -> None:
    titles = {title: title for title in found.table.titles[:_OFFERED_COLUMNS]}
    for name in (*layout.needed, *layout.optional):

        def choose(title: str, name: str = name) -> None:
            _choose(draft, found, layout, {name: title})

        options = titles if name in layout.needed else {"": "None", **titles}
        tied = widgets.one_of(
            f"{name} {draft.key}", options, found.columns.get(name, ""), edit=choose
        )
        label = name.replace("_", " ").capitalize().replace("Url", "URL")
        st.selectbox(label, placeholder="Its column", width=170, **tied)


def _labels(draft: Draft, counts: dict[str, int], layout: Layout) -> None:
    one, zero = ("true", "false") if layout.content == "contrast" else ("flawed", "sound")
    mapping = draft.mapping
    titles = {value: f"{value[:40]} ({n:,})" for value, n in counts.items() if value}

    def choose(value: str) -> None:
        draft.set("false_labels", tuple(each for each in mapping.false_labels if each != value))
        draft.set("true_label", value)

    tied = widgets.one_of(f"true {draft.key}", titles, mapping.true_label or "", edit=choose)
    usual = "1, true or yes" if any(map(is_label, counts)) else "Choose one"
    st.selectbox(f"The value that means {one}", placeholder=usual, width=220, **tied)
    if len(counts) > 2 or "" in counts:
        others, edit = (
            (v for v in counts if v != mapping.true_label),
            partial(draft.set, "false_labels"),
        )
        tied = widgets.some_of(f"false {draft.key}", others, mapping.false_labels, edit=edit)
        st.multiselect(
            f"Values that mean {zero}", width=280, format_func=lambda v: v or "Blank", **tied
        )
    edit = partial(draft.set, "skip_unlabelled")
    st.checkbox(
        "Skip rows with neither label",
        **widgets.bound(f"skip {draft.key}", mapping.skip_unlabelled, edit=edit),
    )
