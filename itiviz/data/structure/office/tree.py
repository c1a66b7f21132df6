"""Has anydoc read an edited file, and writes its tree as HTML for `markup.py`."""

import re
from collections.abc import Iterable
from html import escape
from typing import Literal

import anydoc

from itiviz.core.errors import ItivizError
from itiviz.data.structure import formulas, markup, ticks
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.office import marks
from itiviz.data.structure.office.package import ENCRYPTED

_LIST_TYPES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
# "Page 2 of 9", "2/9" or "- 2 -", with the marks before the numbers and perhaps tags between.
_GAP = r"(?:\s|</?b>)*"
_NUMBER = rf"{marks.PAGE_NUMBER}{_GAP}(?:\d+|[ivx]+\b)?"
_PAGE_NUMBER = re.compile(
    rf"(?:[|–-]{_GAP})?(?:\b(?:page|p\.){_GAP})?{_NUMBER}"
    rf"(?:{_GAP}(?:of|/){_GAP}(?:{_NUMBER}|\d+))?(?:{_GAP}(?:[–-]|\|\s*p ?a ?g ?e\b|\|))?",
    re.IGNORECASE,
)
_MARKS = re.compile(f"[{marks.TITLE}{marks.HEADER_ROW}{marks.SECTION_END}]")


def document(
    content: bytes, kind: Literal["docx", "pptx", "odt", "odp", "xlsx"]
) -> anydoc.Document:
    """Read a file with anydoc, and word its refusals. This function of anydoc uses no network."""
    try:
        return anydoc.to_document(content, anydoc.format_from_bytes(content) or kind)
    except anydoc.EncryptedError as error:
        raise ItivizError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise ItivizError(f" is too large to unpack ({error}). Save it in parts.") from error


def blocks(content: bytes, kind: Literal["docx", "pptx", "odt", "odp"]) -> list[Block]:
    tree = document(content, kind)
    html = _html(tree.blocks)
    for note in tree.notes:
        html += f'<aside id="{escape(note.id)}">{_html(note.blocks)}</aside>'
    if marks.PAGE_NUMBER in html:
        html = _PAGE_NUMBER.sub(_only_tags, html)
    return markup.of_html(markup.parsed(_MARKS.sub("", html)))


def _only_tags(match: re.Match[str]) -> str:
    return " " + "".join(re.findall("</?b>", match[0]))


def _html(tree_blocks: Iterable[anydoc.Block]) -> str:
    return "".join(_block_html(block) for block in tree_blocks)


def _block_html(block: anydoc.Block) -> str:
    """Write one of anydoc's blocks, each kind of which fills different attributes."""
    if block.list is not None:
        return _list_html(block.list)
    if block.table is not None:
        return _table_html(block.table)
    if block.blocks is not None:
        return _html(block.blocks)
    if block.kind == "math":
        return f"<p>{escape(formulas.of_latex(block.text or ''))}</p>"
    if block.content is None:
        return f"<p>{escape(block.text or '')}</p>"

    content = _inline_html(block.content)
    if marks.SECTION_END in content:
        return "<h1></h1>"
    if marks.TITLE in content:
        return f"<h0>{content}</h0>"
    if block.kind == "heading" and content.strip():
        return f"<h{block.level}>{content}</h{block.level}>"
    return f"<p>{content}</p>"


def _inline_html(inlines: Iterable[anydoc.Inline]) -> str:
    """A picture's description is left out, since a reader does not see it."""
    parts = []
    for inline in inlines:
        if inline.kind == "text" and inline.style and not inline.style.strike:
            text = escape(inline.text or "").replace("\u2011", "-")  # A non-breaking hyphen.
            parts.append(f"<b>{text}</b>" if inline.style.bold else text)
        elif inline.kind == "link":
            parts.append(_inline_html(inline.content or []))
        elif inline.kind == "math":
            parts.append(escape(formulas.of_latex(inline.text or "")))
        elif inline.kind == "note_ref":
            parts.append(f'<sup><a href="#{escape(inline.note_id or "")}"></a></sup>')
        elif inline.kind == "checkbox":
            parts.append(ticks.box(bool(inline.checked)))
        elif inline.kind == "line_break":
            parts.append("<br>")
    return "".join(parts).replace("</b><br><b>", " ")  # Only the end of bold text ends a heading.


def _list_html(tree_list: anydoc.List) -> str:
    items = ""
    for item in tree_list.items:
        label = f' data-label="{escape(item.marker_label)}"' if item.marker_label else ""
        items += f"<li{label}>{_html(item.blocks)}</li>"
    if tree_list.marker == "bullet":
        return f"<ul>{items}</ul>"
    list_type = _LIST_TYPES.get(tree_list.marker, "1")
    return f'<ol type="{list_type}" start="{tree_list.start}">{items}</ol>'


def _table_html(table: anydoc.Table) -> str:
    """anydoc's own `header_rows` is not used, because it takes any first row for a header."""
    rows = ""
    for slots in table.grid:
        cells = [slot.cell for slot in slots if slot.cell is not None]
        contents = [_html(cell.blocks) for cell in cells]
        is_header = len(cells) > 1 and any(marks.HEADER_ROW in content for content in contents)
        tag = "th" if is_header and len(table.grid) > 1 else "td"
        rows += "<tr>"
        for cell, content in zip(cells, contents, strict=True):
            rows += f'<{tag} rowspan="{cell.row_span}" colspan="{cell.col_span}">{content}</{tag}>'
        rows += "</tr>"
    return f"<table>{rows}</table>"
