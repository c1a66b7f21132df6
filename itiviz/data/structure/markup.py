"""Reads HTML as blocks. Markdown, text, Office files and wiki pages all come this way.

`of_html` first edits the tree with the steps in `web/`, so that its text is what a reader sees. It
then walks the tree, and makes a block of each heading, paragraph, list item and table cell.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lxml import html
from lxml.html import HtmlElement

from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import tidy
from itiviz.data.structure import grids
from itiviz.data.structure.blocks import UNRANKED, Block, is_title_like
from itiviz.data.structure.web import footnotes, lists, markdown, tables, text, visible

# A <summary> heads only its own <details>, so every other heading outranks it.
_SUMMARY_LEVEL = UNRANKED + 1
_HEADING_LEVELS = {f"h{level}": level for level in range(7)} | {"summary": _SUMMARY_LEVEL}
_INDENTING_TAGS = ("ul", "ol", "dl", "dd")
_CONTAINER_TAGS = text.BLOCK_TAGS - {"br"}
_METADATA_TAGS = ("title", "meta", "link", "base", "style", "script", "noscript")

_TYPED_BULLET = re.compile(r"\A[-*•·▪◦‣–]\s+")
# A paragraph's first line, where that is a few words and the next starts a longer sentence.
_HEADING_LINE = re.compile(r"(?:\A|(?<=\n\n))[A-Z][\w '&-]{1,28}\n(?=[A-Z].{35})")
_MAX_PLAIN_HEADING_WORDS = 6
_MAX_CARD_BOXES = 7
_MAX_CARD_BOX_WORDS = 4


def parsed(markup: str) -> HtmlElement:
    """Parse a page or a part of one. The result always has a <body>."""
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # The added paragraph makes even an empty text a document.
    root = html.document_fromstring(f"{markup}<p>".encode(errors="replace"), parser=parser)
    # Without a <body> tag, lxml leaves the elements that HTML 5 added, such as <main>, in the head.
    misplaced = [child for child in root.xpath("head/*") if child.tag not in _METADATA_TAGS]
    if root.find("body") is None:
        root.append(root.makeelement("body"))
    root.find("body")[:0] = misplaced
    return root


def of_text(source: str) -> list[Block]:
    """Read plain text, which people lay out with Markdown's lists, headings and tables too.

    A short line that stands alone is a heading, unless nothing follows it.
    """
    if "\n" not in source.strip():
        return [Block("text", tidy(source))]
    source = _HEADING_LINE.sub(r"\g<0>\n", source)
    blocks = of_html(parsed(markdown.plain_to_html(source)))
    lines = {tidy(line) for line in source.splitlines()}
    for position, block in enumerate(blocks[:-1]):
        is_line = block.kind == "text" and block.text in lines
        is_short = len(block.text.split()) <= _MAX_PLAIN_HEADING_WORDS
        if is_line and is_short and is_title_like(block.text):
            blocks[position] = replace(block, kind="heading", level=UNRANKED)
    return blocks


def of_html(root: HtmlElement) -> list[Block]:
    """Read a tree from `parsed`, which is changed in doing so.

    An element's `data-page` attribute gives the page of the text within it. The text of an error is
    worded to follow the file's name.
    """
    try:
        visible.keep_visible(root)
        lists.label_items(root)
        footnotes.attach(root)
        blocks = list(_blocks_within(root, depth=0))
    except RecursionError as error:
        raise ItivizError(" has parts that are nested too deeply.") from error
    return [block for block in blocks if block.text or block.kind == "heading"]


def _blocks_within(parent: HtmlElement, depth: int) -> Iterator[Block]:
    """Yield the blocks of the children, and of the text between them. `depth` counts open lists."""
    run: text.Run = [parent.text or ""]
    for child in parent:
        if child.tag == "br" and not _ends_block(run, child):
            run.append(" ")
        elif child.tag in text.BLOCK_TAGS or _holds_blocks(child):
            yield _paragraph(run, parent, depth)
            yield from _blocks_of(child, depth)
            run = []
        else:
            run.append(child)
        run.append(child.tail or "")
    yield _paragraph(run, parent, depth)


def _ends_block(run: text.Run, line_break: HtmlElement) -> bool:
    """A line break only wraps a paragraph, unless it follows a bold line or precedes a bullet."""
    next_line = (line_break.tail or "").lstrip()
    return text.is_bold(run) or bool(_TYPED_BULLET.match(next_line))


def _holds_blocks(element: HtmlElement) -> bool:
    return len(element) > 0 and next(element.iterdescendants(*_CONTAINER_TAGS), None) is not None


def _paragraph(run: text.Run, parent: HtmlElement, depth: int) -> Block:
    """Make a run's block, which may be empty. A short bold paragraph is a heading."""
    words = text.of_run(run)
    if not words:
        return Block("text", "")
    elements = [part for part in run if not isinstance(part, str)]
    page = text.page_within(*elements) or text.page_around(parent)
    if depth == 0 and text.is_bold(run) and is_title_like(words):
        return Block("heading", words, UNRANKED, page)
    if _TYPED_BULLET.match(words):  # People type a list in this way in Word.
        return Block("item", _TYPED_BULLET.sub("", words), depth + 1, page)
    return Block("item" if depth else "text", words, depth, page)


def _blocks_of(element: HtmlElement, depth: int) -> Iterator[Block]:
    """Yield the blocks of an element that starts a new line."""
    if element.tag in _HEADING_LEVELS:
        heading = text.of_element(element).rstrip(" ¶#\u200b")  # Without the link to itself.
        yield Block("heading", heading, _HEADING_LEVELS[element.tag], text.page_within(element))
    elif footnotes.ABOUT in element.attrib:
        yield Block("text", text.of_element(element), names=element.get(footnotes.ABOUT))
    elif element.tag == "table" and not tables.is_layout(element):
        for caption in element.findall("caption"):
            lead_in = text.of_element(caption).rstrip(".:") + ":"
            yield Block("text", lead_in, page=text.page_within(caption))
        yield from grids.cells(tables.grid(element))
    elif element.tag == "li" and element.get("data-label"):
        yield from _labelled(_blocks_within(element, depth), element.get("data-label"), depth)
    elif _is_card(element):
        words = text.of_element(element)
        yield Block("item" if depth else "text", words, depth, text.page_within(element))
    elif element.tag in _INDENTING_TAGS:
        yield from _blocks_within(element, depth + 1)
    else:
        yield from _blocks_within(element, depth)
        if element.tag == "details" and element.find("summary") is not None:
            yield Block("heading", "", _SUMMARY_LEVEL)


def _labelled(blocks: Iterator[Block], label: str, depth: int) -> list[Block]:
    """Put a list item's number on its first block."""
    filled = [block for block in blocks if block.text or block.kind == "heading"]
    if filled and filled[0].kind == "item" and filled[0].level == depth:
        filled[0] = replace(filled[0], label=label)
    return filled


def _is_card(element: HtmlElement) -> bool:
    """Whether it has a few words in several boxes, as in a plan's name above its price."""
    if element.tag != "div":
        return False
    boxes = list(islice(element.iterdescendants(*text.BLOCK_TAGS), _MAX_CARD_BOXES + 1))
    if not 2 <= len(boxes) <= _MAX_CARD_BOXES:
        return False
    if any(box.tag not in ("div", "p", "br") or box.getparent() is not element for box in boxes):
        return False
    return all(len(box.text_content().split()) <= _MAX_CARD_BOX_WORDS for box in boxes)
