"""The text of an HTML element as one line, and what can be told about that text."""

from collections.abc import Iterable
from itertools import chain

from lxml import html
from lxml.html import HtmlElement

from itiviz.data.files.cells import tidy
from itiviz.data.structure.formulas import raised

BLOCK_TAGS = frozenset(html.defs.block_tags - {"ins"}) | {
    *("h0", "dd", "dt", "li", "br", "summary", "details", "figure", "figcaption"),
    *("section", "article", "main", "header", "footer", "aside"),
}
"""The elements that start a new line. <h0> is our own tag, for a document's title."""

Run = list[str | HtmlElement]
"""Neighbouring texts and inline elements, which together make a paragraph."""


def of_run(run: Run) -> str:
    text = "".join(part if isinstance(part, str) else _flattened(part) for part in run)
    return tidy(text.replace("\u00ad", ""))  # A soft hyphen shows only at the end of a line.


def of_element(element: HtmlElement) -> str:
    return of_run([element])


def _flattened(element: HtmlElement) -> str:
    """Blocks within the element are set apart by spaces, and list items by commas too."""
    parts = [element.text or ""]
    for child in element:
        text = _flattened(child)
        if child.tag == "li" and child.getnext() is not None and text.strip():
            text = text.rstrip() + ","
        if child.tag in BLOCK_TAGS:
            text = f" {text} "
        parts += [text, child.tail or ""]
    whole = "".join(parts)
    return raised(whole) if element.tag == "sup" else whole


def is_bold(run: Run) -> bool:
    """Whether the run has an element, and no text outside a bold one."""
    elements = [part for part in run if not isinstance(part, str)]
    if not elements or any(part.strip() for part in run if isinstance(part, str)):
        return False
    plain_texts = ".//text()[not(ancestor::b or ancestor::strong)]"
    return not any("".join(element.xpath(plain_texts)).strip() for element in elements)


def page_within(*elements: HtmlElement) -> int | None:
    """Return the first page that these elements or their descendants give as `data-page`."""
    return _first_page(chain.from_iterable(element.iter() for element in elements))


def page_around(element: HtmlElement) -> int | None:
    """Return the page that the element or its nearest ancestor gives as `data-page`."""
    return _first_page(chain([element], element.iterancestors()))


def _first_page(elements: Iterable[HtmlElement]) -> int | None:
    for element in elements:
        page = element.get("data-page", "")
        if page.isdecimal() and len(page) < 9:
            return int(page)
    return None
