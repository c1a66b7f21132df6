"""Rewrites a wiki's infoboxes, so that each row's label can be read alone.

An infobox has several rows labelled "• Total", each below a row that says of what: "Area" or "GDP".
Here such a label becomes "Area, Total".
"""

from lxml.html import HtmlElement

from itiviz.data.structure.web import tables, text
from itiviz.data.structure.web.visible import set_text

_INFOBOXES = "//table[contains(concat(' ', @class), ' infobox')]"
_BULLETS = ("•", "- ", "– ")


def label_rows(root: HtmlElement) -> None:
    """Put the heading of its group in front of each row's label, in every infobox of the tree."""
    for infobox in root.xpath(_INFOBOXES):
        _label_rows_of(infobox)


def _label_rows_of(infobox: HtmlElement) -> None:
    """A bulleted row belongs to the last row without a bullet. Any other belongs to a heading row.

    A heading row is one cell across the box. Its group ends at the next, or at a "mergedtoprow",
    which is where the box draws a line. The box's first such row is the article's own name.
    """
    heading = ""
    parent = ""
    for position, row in enumerate(tables.rows(infobox)):
        cells = row.xpath("th | td")
        if not cells:
            continue
        label = text.of_element(cells[0]).removesuffix(":")
        if len(cells) == 1:
            if cells[0].tag == "th" and position > 0:
                heading = label
                parent = label
            continue
        if label.startswith(_BULLETS):
            parts = [parent, label[1:].strip()]
        else:
            if "mergedtoprow" in row.get("class", "") or _follows_bullets(row):
                heading = ""
            parts = [heading, label]
            parent = ", ".join(filter(None, parts))
        if len(cells) == 2 and label:
            cells[0].tag = "th"  # This keeps the first row from being taken for a header.
            set_text(cells[0], ", ".join(filter(None, parts)))


def _follows_bullets(row: HtmlElement) -> bool:
    """Whether the row follows a bulleted one, which makes it the start of something else."""
    previous_labels = row.xpath("preceding-sibling::tr[count(*) > 1][1]/*[1]")
    is_after_heading = bool(row.xpath("preceding-sibling::tr[1][count(*) = 1]/th"))
    is_after_bullet = any(text.of_element(cell).startswith("•") for cell in previous_labels)
    return is_after_bullet and not is_after_heading
