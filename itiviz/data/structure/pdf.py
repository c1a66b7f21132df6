"""A PDF as blocks: by its tags where it has them, and otherwise by its layout."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdftypes import resolve1
from pdfplumber.utils.exceptions import PdfminerException

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.structure import layout, markup
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.layout import Glyph

_TAGS = {
    **{name: name.lower() for name in ("P", "Table", "TR", "TH", "TD", "LI", "Caption")},
    **{f"H{level}": f"h{level}" for level in range(1, 7)},
    "Title": "h1",
    "H": "h2",
    "L": "ul",
    "Lbl": "del",
    "TOC": "nav",
    **dict.fromkeys(("Div", "Sect", "Part", "Art", "BlockQuote", "Note"), "div"),
}
_TAGGED_SHARE = 0.7
Marked = dict[tuple[int, int], str]
"""The HTML of each piece of marked content, by its page's object number and its own."""


def read(file: io.BytesIO) -> tuple[list[Block], list[int]]:
    """With the numbers of the pages that have a picture and no text."""
    try:
        with pdfplumber.open(file) as pdf:
            if len(pdf.pages) > limits.PDF_PAGES:
                raise ItivizError(
                    f" has {len(pdf.pages):,} pages; the limit is {limits.PDF_PAGES:,}."
                )
            return _read(pdf)
    except PdfminerException as error:
        if isinstance(error.args[0], PDFEncryptionError):
            raise ItivizError(" is encrypted. Save a copy without a password.") from error
        raise


def _read(pdf: Any) -> tuple[list[Block], list[int]]:
    marked: Marked = defaultdict(str)
    pages, scans, letters = [], [], 0
    for page in pdf.pages:
        glyphs = list(_glyphs(page.chars))
        for mark, html in _marked(glyphs):
            marked[page.page_obj.pageid, mark] += html
        letters += sum(len(glyph.text.strip()) for glyph in glyphs)
        scans += [page.page_number] * (not glyphs and bool(page.images))
        pages.append(layout.parts(page, glyphs))
        page.close()
    numbers = {page.page_obj.pageid: page.page_number for page in pdf.pages}
    for key, text in marked.items():
        parts = text.replace("</b><b>", "").split("<hr>")
        marked[key] = "<hr>".join(f'<span data-page="{numbers[key[0]]}">{p}</span>' for p in parts)
    root = resolve1(pdf.doc.catalog.get("StructTreeRoot")) or {}
    roles = {
        name: getattr(role, "name", "") for name, role in resolve1(root.get("RoleMap", {})).items()
    }
    tree = markup.parsed(_html(root.get("K"), 0, marked, roles))
    # Chromium gives an empty cell no tag, which would move the next into its column.
    tagged = [] if markup.has_ragged_table(tree) else markup.of_html(tree)
    is_whole = sum(len(b.text + b.names) for b in tagged) > _TAGGED_SHARE * letters
    has_structure = any(block.kind != "text" for block in tagged)
    return tagged if is_whole and has_structure else list(layout.blocks(pages)), scans


def _glyphs(characters: list[dict[str, Any]]) -> Iterator[Glyph]:
    """In the order in which they are drawn, which keeps columns of text apart."""
    last, is_nested = None, False
    for each in (each for each in characters if each["upright"]):
        text, size = re.sub(r"\(cid:\d+\)", "", each["text"]), each["size"]
        text = pdfplumber.utils.text.LIGATURES.get(text, text)
        box = each["x0"], each["x1"], each["top"], each["bottom"]
        mark = each["mcid"]
        if last:
            # A ligature has a span of its own, from which on pdfplumber forgets the tag around it.
            goes_on = is_nested and not each["tag"] and abs(each["top"] - last.top) < 2 * size
            if is_nested := mark is None and (each["tag"] == "Span" or goes_on):
                mark = last.mark
            is_level = abs(each["top"] - last.top) < 0.6 * max(size, last.size)
            if (
                is_level
                and size < 0.85 * last.size
                and each["bottom"] < last.bottom - last.size / 5
            ):
                text, size = markup.raised(text.replace("-", "⁻").replace("−", "⁻")), last.size
                box = *box[:2], last.top, last.bottom
            is_apart = not is_level or abs(each["x0"] - last.right) > 0.15 * size
            text = " " * (is_apart and (is_level or not last.text.endswith("-"))) + text
        yield (last := Glyph(text, *box, size, "bold" in str(each["fontname"]).lower(), mark))


def _marked(glyphs: list[Glyph]) -> Iterator[tuple[int, str]]:
    """A line that is all bold starts and ends a block, which Chromium's tags do not always say."""
    was_bold = False
    for line in layout.in_lines(glyphs):
        is_bold, marks = layout.is_bold(line), [g for g in line if g.mark is not None]
        for i, glyph in enumerate(marks):
            text = f"<b>{escape(glyph.text)}</b>" if glyph.is_bold else escape(glyph.text)
            yield glyph.mark or 0, "<hr>" * (not i and is_bold != was_bold) + text
        was_bold = is_bold


def _html(node: Any, page: int, marked: Marked, roles: dict[str, str]) -> str:
    if isinstance(node := resolve1(node), list):
        return "".join(_html(child, page, marked, roles) for child in node)
    if not isinstance(node, dict):
        return marked.pop((page, node), "") if isinstance(node, int) else ""
    page = getattr(node.get("Pg"), "objid", page)
    inner = _html(
        node.get("MCID", node.pop("K", None)), page, marked, roles
    )  # Popped, so read once.
    name = getattr(node.get("S"), "name", "")
    if not (tag := _TAGS.get(name) or _TAGS.get(roles.get(name, ""))):
        return inner
    return f"<{tag}{''.join(_spans(resolve1(node.get('A', []))))}>{inner}</{tag}>"


def _spans(attributes: Any) -> Iterator[str]:
    for each in map(resolve1, attributes if isinstance(attributes, list) else [attributes]):
        for name in ("ColSpan", "RowSpan"):
            if isinstance(each, dict) and isinstance(each.get(name), int):
                yield f' {name}="{each[name]}"'
