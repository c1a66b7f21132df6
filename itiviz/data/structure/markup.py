"""HTML as blocks. Markdown, Word, tagged PDFs and wiki pages all come this way."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, count, islice, product

from lxml import html
from lxml.html import HtmlElement
from markdown_it import MarkdownIt
from mdit_py_plugins.deflist import deflist_plugin

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import tidy
from itiviz.data.structure import grids
from itiviz.data.structure.blocks import UNRANKED, Block, is_title_like
from itiviz.data.structure.grids import Cell

_UNREAD = (
    "//head|//script|//style|//noscript|//template|//nav|//svg|//select|//textarea|//del|//s"
    "|//*[@hidden or @role='navigation' or contains(translate(@style, ' ', ''), 'display:none')]"
    "|//body/header[not(.//h1)]|//*[@role='banner'][not(.//h1)]|//header//li[a]|//footer//li[a]"
    "|//sup[.//a[starts-with(@href, '#')]]"  # A footnote's mark.
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"summary": UNRANKED}
_LISTS = ("ul", "ol", "dl")
_BLOCKS = {*_HEADINGS, *_LISTS, *html.defs.block_tags, "dd", "dt", "li", "br"} - {"ins"} | {
    *("section", "article", "main", "header", "footer", "aside", "details", "figure", "figcaption")
}
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_TYPED = re.compile(r"^([ \t]*)[•·▪◦‣–][ \t]+", re.MULTILINE)  # Markdown does not know these.
_BULLET = re.compile(r"\A[-*•·▪◦‣–]\s+")
# A paragraph's first line, where that is a few words and the next starts a longer sentence.
_HEADING_LINE = re.compile(r"(?:\A|(?<=\n\n))[A-Z][\w '&-]{1,28}\n(?=[A-Z].{35})")
FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*\n(?:.+\n)*?---\n")
_SPAN, _CARD_BOXES = 1_000, 8


def raised(text: str) -> str:
    """10⁸ must not read as 108."""
    return text.translate(_RAISED) if re.fullmatch(r"[-+−]?\d+", text) else text


def parsed(markup: str) -> HtmlElement:
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    return html.document_fromstring(f"{markup}<p>".encode(errors="replace"), parser=parser)


def of_markdown(text: str) -> list[Block]:
    text = FRONT_MATTER.sub("", text)
    return of_html(parsed(_markdown(plain=False).render(_TYPED.sub(r"\1- ", text))))


def of_text(text: str) -> list[Block]:
    """Markdown's lists, headings and tables are how people lay out plain text too."""
    if "\n" not in text.strip():
        return [Block("text", tidy(text))]
    text = _HEADING_LINE.sub(r"\g<0>\n", text)
    blocks = of_html(parsed(_markdown(plain=True).render(_TYPED.sub(r"\1- ", text))))
    lines = set(map(tidy, text.splitlines()))

    def is_heading(block: Block) -> bool:
        is_short = block.kind == "text" and len(block.text.split()) <= 6 and block.text in lines
        return is_short and is_title_like(block.text)

    titled = (
        replace(b, kind="heading", level=UNRANKED) if is_heading(b) else b for b in blocks[:-1]
    )
    return [*titled, *blocks[-1:]]


@cache
def _markdown(*, plain: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": not plain}).enable(["table", "strikethrough"])
    if plain:
        return parser.disable(["code", "emphasis", "escape", "entity", "reference"])
    return parser.use(deflist_plugin)


def of_html(root: HtmlElement, unread: str = "") -> list[Block]:
    """`unread` is an XPath for more to leave out. A `data-page` holds for the text within it.

    A message goes on from the file's name.
    """
    for element in root.xpath(_UNREAD + unread):
        element.drop_tree()
    for element in root.iter("sup"):
        element[:], element.text = [], raised(element.text_content().strip())
    for element in root.xpath("//td//img[@alt]"):  # Such as a tick.
        element.text = element.get("alt") if len(element.get("alt")) < 9 else ""
    try:
        return [block for block in _within(root, 0) if block.text or block.kind == "heading"]
    except RecursionError as error:
        raise ItivizError(" has parts that are nested too deeply.") from error


def _within(parent: HtmlElement, depth: int) -> Iterator[Block]:
    """Text that lies between block elements is a block too."""
    run: list[str | HtmlElement] = [parent.text or ""]
    for child in parent:
        if child.tag == "br" and not (_is_bold(run) or _BULLET.match((child.tail or "").lstrip())):
            run.append(" ")
        elif (
            child.tag in _BLOCKS or next(child.iterdescendants(*_BLOCKS - {"br"}), None) is not None
        ):
            yield from _run(run, parent, depth)
            yield from _element(child, depth)
            run = []
        else:
            run.append(child)
        run.append(child.tail or "")
    yield from _run(run, parent, depth)


def _run(run: list[str | HtmlElement], parent: HtmlElement, depth: int) -> Iterator[Block]:
    text = tidy("".join(part if isinstance(part, str) else _inline(part) for part in run))
    page = _page(*(part for part in run if not isinstance(part, str))) or _page_around(parent)
    if not depth and _is_bold(run) and is_title_like(text):
        yield Block("heading", text, UNRANKED, page)
    else:
        text, typed = _BULLET.subn("", text)  # As people type a list in Word.
        yield Block("item" if depth + typed else "text", text, depth + typed, page)


def _element(element: HtmlElement, depth: int) -> Iterator[Block]:
    if element.tag in _HEADINGS:
        text = tidy(_inline(element)).rstrip(" ¶#")
        yield Block("heading", text, _HEADINGS[element.tag], _page(element))
    elif element.tag == "table" and not _is_layout(element):
        for caption in element.findall("caption"):
            yield Block("text", f"{tidy(_inline(caption)).rstrip('.:')}:", page=_page(caption))
        yield from grids.cells(_grid(element))
    elif _is_card(element):
        yield Block("item" if depth else "text", tidy(_inline(element)), depth, _page(element))
    else:
        yield from _within(element, depth + (element.tag in (*_LISTS, "dd")))
        yield from [Block("heading", "", UNRANKED)] * (
            element.tag == "details"
        )  # Its summary ends.


def _is_card(element: HtmlElement) -> bool:
    """A few words in several boxes, as in a plan's name above its price."""
    boxes = list(islice(element.iterdescendants(*_BLOCKS), _CARD_BOXES))
    if element.tag != "div" or not 1 < len(boxes) < _CARD_BOXES:
        return False
    is_flat = all(box.tag in ("div", "p", "br") and box.getparent() is element for box in boxes)
    return is_flat and all(len(box.text_content().split()) < 5 for box in boxes)


def _inline(element: HtmlElement) -> str:
    parts = (
        f"{' ' * (child.tag in _BLOCKS)}{_inline(child)}"
        f"{',' * (child.tag == 'li' and child.getnext() is not None)}"
        f"{' ' * (child.tag in _BLOCKS)}{child.tail or ''}"
        for child in element
    )
    return (element.text or "") + "".join(parts)


def _page(*elements: HtmlElement) -> int | None:
    return _first_page(each for element in elements for each in element.iter())


def _page_around(element: HtmlElement) -> int | None:
    return _first_page(chain([element], element.iterancestors()))


def _first_page(elements: Iterable[HtmlElement]) -> int | None:
    pages = (each.get("data-page", "") for each in elements)
    return next((int(page) for page in pages if page.isdecimal() and len(page) < 9), None)


def _is_bold(run: list[str | HtmlElement]) -> bool:
    plain = ".//text()[not(ancestor::b or ancestor::strong)]"
    texts = ("".join(part.xpath(plain)) if not isinstance(part, str) else part for part in run)
    return any(not isinstance(part, str) for part in run) and not any(map(str.strip, texts))


def _rows(table: HtmlElement) -> list[HtmlElement]:
    return list(table.xpath("tr|*[self::thead or self::tbody or self::tfoot]/tr"))


def _is_layout(table: HtmlElement) -> bool:
    """Mail and old pages arrange their text in tables."""
    if any(row.find("th") is not None for row in _rows(table)):
        return False
    has_parts = next(table.iterdescendants("table", "h1", "h2"), None) is not None
    return has_parts or len(_rows(table)) < 2 or all(len(row) < 2 for row in _rows(table))


def _grid(table: HtmlElement) -> list[list[Cell]]:
    rows, covered = _rows(table), 0
    places: list[dict[int, Cell]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        free = (column for column in count() if column not in places[top])
        for element in row.xpath("td|th"):
            is_header = element.tag == "th" or _is_bold([element])
            cell, left = Cell(tidy(_inline(element)), is_header, _page(element)), next(free)
            down, across = (_span(element.get(name, "")) for name in ("rowspan", "colspan"))
            if (covered := covered + down * across) > limits.TABLE_CELLS:
                raise ItivizError(f" has a table of over {limits.TABLE_CELLS:,} cells.")
            for own, column in product(places[top : top + down], range(left, left + across)):
                own[column] = cell
    return [[own.get(i) or Cell() for i in range(max(own, default=-1) + 1)] for own in places]


def _span(text: str) -> int:
    return min(_SPAN, max(1, int(text[:9]))) if text.isdecimal() else 1


def has_ragged_table(root: HtmlElement) -> bool:
    found = map(_grid, root.iter("table"))
    return any(len({len(row) for row in grid if len(set(row)) > 1}) > 1 for grid in found)
