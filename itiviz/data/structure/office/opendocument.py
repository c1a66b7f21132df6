"""Reads an OpenDocument text or presentation, with the same edits as `word` and `slides` make."""

import io

from lxml.etree import SubElement
from lxml.etree import _Element as Element

from itiviz.data.structure import ticks, unread
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.office import marks, tree
from itiviz.data.structure.office.opendocument_text import (
    DRAW,
    OFFICE,
    STYLE,
    TABLE,
    TEXT,
    Styles,
    attributes,
    keep_visible,
    length_in_pixels,
    pixels,
)
from itiviz.data.structure.office.package import Package, remove

_PRESENTATION = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}"
_ROLE = f"{_PRESENTATION}class"
_PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")


def read(file: io.BytesIO) -> tuple[list[Block], list[str]]:
    """Return the blocks, and notices that follow the file's name."""
    package = Package(file)
    body = package.xml("content.xml").find(f"{OFFICE}body/*")
    styles = Styles(package, "content.xml")
    is_presentation = body.tag == f"{OFFICE}presentation"

    notes = []
    if is_presentation:
        _remove_unseen_slides(body, package, styles)
        notes = _take_speaker_notes(body)
    unread_parts = keep_visible(body, package, styles) + notes
    _mark_header_rows(body, styles)
    _write_bullets(body, package)
    if is_presentation:
        _mark_slides(body)
    else:
        _mark_title(body, styles)
        _append_headers_and_footers(body, package)
        _move_shapes_out_of_paragraphs(body)
    blocks = tree.blocks(package.to_bytes(), "odp" if is_presentation else "odt")
    return blocks, unread.notices(unread_parts)


def _has_text(element: Element) -> bool:
    return bool("".join(element.itertext()).strip())


def _mark(element: Element, mark: str) -> None:
    """Put the mark in the element's first paragraph that has text."""
    for paragraph in element.iter(*_PARAGRAPHS):
        if _has_text(paragraph):
            paragraph.text = mark + (paragraph.text or "")
            return


def _mark_title(body: Element, styles: Styles) -> None:
    for paragraph in body.iterchildren(*_PARAGRAPHS):
        if "title" in styles.properties("paragraph", paragraph.get(f"{TEXT}style-name")):
            _mark(paragraph, marks.TITLE)


def _write_bullets(body: Element, package: Package) -> None:
    """Write each bullet that is a tick, a cross or a box. A nested list may inherit its style."""
    bullets = {}
    for part in sorted(package.names & {"content.xml", "styles.xml"}, reverse=True):
        for level in package.xml(part).iterfind(
            f"*/{TEXT}list-style/{TEXT}list-level-style-bullet"
        ):
            own = attributes(level)
            for group in level:
                own |= attributes(group)
            font = own.get("font-name") or own.get("font-family", "").strip("'")
            place = (level.getparent().get(f"{STYLE}name"), own.get("level"))
            bullets[place] = ticks.of_bullet(own.get("bullet-char", ""), font)
    for item in body.iterfind(f".//{TEXT}list-item[{TEXT}p]"):
        names = [outer.get(f"{TEXT}style-name") for outer in item.iterancestors(f"{TEXT}list")]
        bullet = bullets.get((next(filter(None, names), None), str(len(names))))
        if bullet:
            _mark(item, f"{bullet} ")


def _mark_header_rows(body: Element, styles: Styles) -> None:
    """Mark the rows that repeat on each page, and a first row with its own style or shading."""
    for table in body.iter(f"{TABLE}table"):
        header_rows = table.findall(f"{TABLE}table-header-rows/{TABLE}table-row")
        rows = table.findall(f"{TABLE}table-row")
        shadings = [_last_cell_shading(row, styles) for row in rows]
        is_shaded = bool(rows) and shadings[0] is not None and shadings[0] not in shadings[1:]
        if not header_rows and (is_shaded or table.get(f"{TABLE}use-first-row-styles") == "true"):
            header_rows = rows[:1]
        for row in header_rows:
            _mark(row, marks.HEADER_ROW)


def _last_cell_shading(row: Element, styles: Styles) -> str | None:
    name = row[-1].get(f"{TABLE}style-name") if len(row) else None
    properties = styles.properties("table-cell", name or row.get(f"{TABLE}default-cell-style-name"))
    return properties.get("background-color") or properties.get("fill-color")


def _append_headers_and_footers(body: Element, package: Package) -> None:
    """Add each distinct header and footer of the page styles in use, outside the last section."""
    if "styles.xml" not in package.names:
        return
    styles = Styles(package, "styles.xml")
    by_text = {}
    for page_style in _page_styles_in_use(body, package):
        for margin in page_style.iterchildren(f"{STYLE}*"):
            keep_visible(margin, package, styles)  # A picture there is a logo, so it is not listed.
            for number in margin.iter(f"{TEXT}page-number", f"{TEXT}page-count"):
                number.text = marks.PAGE_NUMBER
                number.tag = f"{TEXT}span"
            if margin.get(f"{STYLE}display") != "false" and _has_text(margin):
                by_text["".join(margin.itertext())] = margin
    for margin in by_text.values():
        SubElement(body, f"{TEXT}p").text = marks.SECTION_END
        body.extend(margin)


def _page_styles_in_use(body: Element, package: Package) -> list[Element]:
    """Return the first page style, those that the text's styles name, and those that follow on."""
    page_styles = package.xml("styles.xml").findall(f"*/{STYLE}master-page")
    names = {style.get(f"{STYLE}name") for style in page_styles[:1]}
    for style in body.getroottree().iterfind(f"*/{STYLE}style"):
        names.add(style.get(f"{STYLE}master-page-name"))
    for style in page_styles:
        if style.get(f"{STYLE}name") in names:
            names.add(style.get(f"{STYLE}next-style-name"))
    return [style for style in page_styles if style.get(f"{STYLE}name") in names]


def _move_shapes_out_of_paragraphs(body: Element) -> None:
    """anydoc would run a shape's words into the paragraph that the shape is anchored in."""
    for shape in list(body.iter(f"{DRAW}*")):
        own_paragraphs = list(shape.iterchildren(*_PARAGRAPHS, f"{TEXT}list"))
        anchor = next(shape.iterancestors(*_PARAGRAPHS), None)
        if anchor is not None and shape.tag != f"{DRAW}text-box":
            for paragraph in reversed(own_paragraphs):
                anchor.addnext(paragraph)


def _remove_unseen_slides(body: Element, package: Package, styles: Styles) -> None:
    """Remove the hidden slides, and the shapes that lie beside a slide."""
    for slide in body.findall(f"{DRAW}page"):
        properties = styles.properties("drawing-page", slide.get(f"{DRAW}style-name"))
        if properties.get("visibility") == "hidden":
            remove([slide])
    for start, length in (("x", "width"), ("y", "height")):
        slide_length = _longest_page(package, length)
        for shape in body.findall(f"{DRAW}page/{DRAW}*"):
            position = pixels(shape, start) or 0
            if position > slide_length or position + (pixels(shape, length) or 0) < 0:
                remove([shape])


def _longest_page(package: Package, side: str) -> float:
    """Return the greatest "width" or "height" among the file's page layouts."""
    lengths = []
    if "styles.xml" in package.names:
        for layout in package.xml("styles.xml").iter(f"{STYLE}page-layout-properties"):
            lengths.append(length_in_pixels(attributes(layout).get(f"page-{side}", "")))
    return max(filter(None, lengths), default=float("inf"))


def _take_speaker_notes(body: Element) -> list[str]:
    parts = []
    for notes in list(body.iter(f"{_PRESENTATION}notes")):
        if any(frame.get(_ROLE) == "notes" and _has_text(frame) for frame in notes):
            parts.append(unread.SPEAKER_NOTE)
        remove([notes])
    return parts


def _mark_slides(body: Element) -> None:
    """Mark a title slide, end each slide's section, and add each distinct footer after the last."""
    slides = body.findall(f"{DRAW}page")
    footers = list(body.iter(f"{_PRESENTATION}footer-decl"))
    for slide in slides:
        frames_by_role = {frame.get(_ROLE): frame for frame in slide}
        if slide is slides[0] and {"title", "subtitle"} <= frames_by_role.keys():
            _mark(frames_by_role["title"], marks.TITLE)
        if "footer" in frames_by_role:
            footers.append(frames_by_role["footer"])
            remove(footers[-1:])
        _append_text_box(slide, marks.SECTION_END)
    if slides:
        for text in dict.fromkeys("".join(footer.itertext()) for footer in footers):
            _append_text_box(slides[-1], text)


def _append_text_box(slide: Element, text: str) -> None:
    text_box = SubElement(SubElement(slide, f"{DRAW}frame"), f"{DRAW}text-box")
    SubElement(text_box, f"{TEXT}p").text = text
