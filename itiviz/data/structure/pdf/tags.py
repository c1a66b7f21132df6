"""Reads the structure of a tagged PDF, as Word and a browser's print dialogue save it.

The tags form a tree of headings, lists and tables, whose leaves refer to marked words. pdfminer
reads that tree, because PDFium gives it only page by page. It is turned into HTML and read as such.
"""

import io
from collections import Counter, defaultdict, deque
from dataclasses import replace
from html import escape
from itertools import groupby
from typing import Any

from pdfminer.pdfdocument import PDFDocument
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import resolve1

from itiviz.data.structure import markup, ticks
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.pdf import forms, layout
from itiviz.data.structure.pdf.lines import MARKER, lines_of
from itiviz.data.structure.pdf.page import Page, Word, text_of

_HTML_TAGS = {
    **{name: name.lower() for name in ("P", "Table", "TR", "TH", "TD", "LI", "Caption")},
    **{f"H{level}": f"h{level}" for level in range(1, 7)},
    **dict.fromkeys(("Div", "Sect", "Part", "Art", "BlockQuote", "Note"), "div"),
    "Title": "h1",
    "H": "h2",
    "L": "ul",
    "Lbl": "del",  # A list item's bullet or number.
    "TOC": "nav",
}
_LEAST_TAGGED_SHARE = 0.7


def blocks_of(content: bytes, pages: list[Page]) -> list[Block]:
    """Return the document's blocks, or none if its tags tell less than its layout would."""
    if any(forms.has_entries(page) for page in pages):  # Tags do not tie values to labels.
        return []
    words = [word for page in pages for word in page.words]
    if sum(word.mark is not None for word in words) <= _LEAST_TAGGED_SHARE * len(words):
        return []
    try:
        tree = _Tree(content, pages)
        html = tree.html(tree.root.get("K"), page=0)
    except MemoryError:
        raise
    except Exception:  # pdfminer fails in many ways on damage that PDFium has got past.
        return []

    untagged = tree.untagged_part(pages)
    untagged_words = sum(len(page.words) for page in untagged)
    root = markup.parsed(html)
    if untagged_words > (1 - _LEAST_TAGGED_SHARE) * len(words) or _has_ragged_table(root):
        return []
    _drop_repeated_headers(root)
    for label in root.xpath("//li/del"):
        bullet = ticks.of_bullet(label.text_content().strip())
        label.getparent().set("style", f"list-style: '{bullet}'")
    blocks = markup.of_html(root)
    if all(block.kind == "text" for block in blocks):
        return []
    return _merged(blocks, layout.blocks_of(untagged))


class _Tree:
    """A PDF's tree of tags, with the words that its leaves refer to."""

    def __init__(self, content: bytes, pages: list[Page]) -> None:
        document = PDFDocument(PDFParser(io.BytesIO(content)))
        self.root = resolve1(document.catalog.get("StructTreeRoot")) or {}
        self._roles = resolve1(self.root.get("RoleMap", {}))
        self._page_numbers = {
            page.pageid: number for number, page in enumerate(PDFPage.create_pages(document), 1)
        }
        self._leaves = _leaves(pages)

    def html(self, node: Any, page: int) -> str:
        """Return the HTML of a node. Each node and leaf is used up, so that a loop ends."""
        node = resolve1(node)
        if isinstance(node, int):
            return "".join(self._leaves.pop((page, node), []))
        if isinstance(node, list):
            return "".join(self.html(child, page) for child in node)
        if not isinstance(node, dict):
            return ""

        if "Pg" in node:
            page = self._page_numbers.get(node["Pg"].objid, 0)
        inner = self.html(node.get("MCID", node.pop("K", None)), page)
        name = getattr(node.get("S"), "name", "")
        standard_name = getattr(self._roles.get(name), "name", "")
        tag = _HTML_TAGS.get(name) or _HTML_TAGS.get(standard_name)
        if not tag:
            return inner
        return f"<{tag}{_spans(node)}>{inner}</{tag}>"

    def untagged_part(self, pages: list[Page]) -> list[Page]:
        """Return the pages with only the words that `html` has not used, such as a typed note.

        Bullets are left out, and so is a line that came before, as a table's header has.
        """
        seen: set[str] = set()
        parts = []
        for page in pages:
            words: list[Word] = []
            for line in lines_of(page.words, page.number):
                unused = [word for word in line.words if self._is_unused(word, page)]
                if unused and line.text not in seen and not MARKER.fullmatch(f"{text_of(unused)} "):
                    words += unused
                seen.add(line.text)
            parts.append(replace(page, words=words, rules=page.rules if words else []))
        return parts

    def _is_unused(self, word: Word, page: Page) -> bool:
        return word.mark is None or (page.number, word.mark) in self._leaves


def _leaves(pages: list[Page]) -> dict[tuple[int, int], list[str]]:
    """Return the pieces of HTML of each leaf, by the numbers of its page and its mark.

    A line that is all bold starts and ends a block, which Chromium's tags do not always say.
    """
    leaves = defaultdict(list)
    for page in pages:
        was_bold = False
        for line in lines_of(page.words, page.number):
            is_bold = line.is_bold
            if is_bold != was_bold and line.text[0].isupper():
                leaves[page.number, line.words[0].mark or 0].append("<hr>")
            was_bold = is_bold
            for (mark, in_bold), group in groupby(line.words, key=_mark_and_weight):
                words = list(group)
                space = "" if words[0].is_attached else " "
                tag = "b" if in_bold else "span"
                piece = f'<{tag} data-page="{page.number}">{space}{escape(text_of(words))}</{tag}>'
                if mark is not None:
                    leaves[page.number, mark].append(piece)
    return leaves


def _mark_and_weight(word: Word) -> tuple[int | None, bool]:
    return word.mark, word.style.is_bold


def _spans(node: dict[str, Any]) -> str:
    """Return the HTML attributes that say how many columns and rows a cell covers."""
    attribute_sets = resolve1(node.get("A", []))
    if not isinstance(attribute_sets, list):
        attribute_sets = [attribute_sets]
    spans = ""
    for attributes in map(resolve1, attribute_sets):
        for name in ("ColSpan", "RowSpan"):
            if isinstance(attributes, dict) and isinstance(attributes.get(name), int):
                spans += f' {name}="{attributes[name]}"'
    return spans


def _has_ragged_table(root: Any) -> bool:
    """Return whether a table's rows differ in width. Chromium gives an empty cell no tag."""
    for table in root.iter("table"):
        covered: Counter[int] = Counter()  # The places that are taken in each row.
        rows = table.findall("tr")
        for top, row in enumerate(rows):
            for cell in row:
                bottom = min(top + int(cell.get("rowspan", 1)), len(rows))
                for number in range(top, bottom):
                    covered[number] += int(cell.get("colspan", 1))
        widths = {covered[number] for number, row in enumerate(rows) if len(row) > 1}
        if len(widths) > 1:
            return True
    return False


def _drop_repeated_headers(root: Any) -> None:
    """Keep a header cell's text once. Chromium adds that of each page to the same cell."""
    for cell in root.iter("th"):
        pieces = cell.findall(".//*[@data-page]")
        for piece in pieces:
            if piece.get("data-page") != pieces[0].get("data-page"):
                piece.text = ""


def _merged(tagged: list[Block], untagged: list[Block]) -> list[Block]:
    """Put the untagged blocks after the section in which their page ends."""
    waiting = deque(block for block in untagged if block.text)
    merged = []
    for block in tagged:
        while waiting and (waiting[0].page or 0) < (block.page or 0) and block.kind == "heading":
            merged.append(waiting.popleft())
        merged.append(block)
    return [*merged, *waiting]
