"""Reads a Word document, after editing its XML until it says what a reader sees.

Text that is hidden, struck out or in its background's colour goes, and so does the table of
contents. Superscripts, ticks and form fields become plain text. Headers and footers are added at
the end.
"""

import io
from copy import deepcopy

from lxml import etree
from lxml.etree import _Element as Element

from itiviz.data.structure import formulas, ticks, unread
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.office import drawings, marks, tree, word_colours
from itiviz.data.structure.office.package import RELATIONSHIP_ID, Package, remove
from itiviz.data.structure.office.word_styles import VALUE, Styles, W, is_on, value

_MATH_RUN = "{http://schemas.openxmlformats.org/officeDocument/2006/math}r"
_UNSEEN = ("vanish", "strike", "dstrike")
_MIN_RAISE = 4  # In half points. LibreOffice can save a superscript as text that is raised so far.
_PAGE_FIELDS = ("PAGE", "NUMPAGES", "SECTIONPAGES")
_NO_SHADING = (None, "auto", "FFFFFF", "ffffff")
# What the Symbol font draws for the characters that people most often insert from it.
_SYMBOL_FONT = dict(zip("£³¹»\xb4\xb8±°®-mWpDab", "≤≥≠≈×÷±°→−µΩπΔαβ", strict=True))


def read(file: io.BytesIO) -> tuple[list[Block], list[str]]:
    """Return the blocks, and notices that follow the file's name."""
    package = Package(file)
    main = package.main_part()
    body = package.xml(main).find(f"{W}body")
    if body is None:
        raise ValueError("it is another kind of Office file")
    style_parts = [package.xml(name) for name in package.related(main, "styles").values()]
    styles = Styles(style_parts[0] if style_parts else None)
    notes = [package.xml(name) for name in package.related(main, "footnotes", "endnotes").values()]

    margins = _headers_and_footers(package, main)
    page_colour = word_colours.page_colour([package.xml(main), *margins])
    bullets = _tick_bullets(package, main)
    unread_parts = []
    for root in (body, *notes, *margins):
        _remove_unseen(root, styles, page_colour)
        _write_bullets(root, styles, bullets)
        _write_fields(root)
        _mark_structure(root, styles)
        found = _take_unread(root)
        if root not in margins:  # A picture there is a logo.
            unread_parts += found
    _append_margins(body, margins)
    return tree.blocks(package.to_bytes(), "docx"), unread.notices(unread_parts)


def _new_run(text: str) -> Element:
    run = etree.Element(f"{W}r")
    text_element = etree.SubElement(run, f"{W}t")
    text_element.text = text
    text_element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return run


def _prepend(paragraph: Element, text: str) -> None:
    has_properties = paragraph.find(f"{W}pPr") is not None
    paragraph.insert(1 if has_properties else 0, _new_run(text))


def _has_text(element: Element) -> bool:
    return any((text.text or "").strip() for text in element.iter("{*}t"))


def _remove_unseen(root: Element, styles: Styles, page_colour: str | None) -> None:
    """Remove what is hidden or struck out, and write each remaining run as it is drawn."""
    remove(list(root.iter(f"{W}moveFrom")))
    remove([row for row in root.iter(f"{W}tr") if _is_unseen_row(row)])
    remove([control for control in root.iter(f"{W}sdt") if _is_filler(control)])
    drawings.remove_hidden(root)

    for run in list(root.iter(f"{W}r", _MATH_RUN)):
        paragraph = next(run.iterancestors(f"{W}p"), root)
        run_format = styles.run_format(run, value(paragraph, "pPr", "pStyle"))
        is_unseen = any(is_on(run_format.get(name)) for name in _UNSEEN)
        if not is_unseen and word_colours.blends_in(run, run_format, styles, page_colour):
            for text in run.iterchildren("{*}t"):
                text.text = " "  # It still parts the words around it.
        if is_unseen:
            # The start and end of a field stay, since the rest of the field may be visible.
            remove([child for child in run if child.tag != f"{W}fldChar"])
        elif run.tag != _MATH_RUN:
            _write_as_drawn(run, run_format)

    for properties in list(root.iter(f"{W}pPr")):
        paragraph = properties.getparent()
        mark_format = styles.run_format(properties, value(properties, "pStyle"))
        is_hidden = is_on(mark_format.get("vanish")) and not _has_text(paragraph)
        if is_hidden or styles.name(paragraph).startswith(("toc ", "contents ")):
            paragraph.clear()  # A hidden item then takes no number of its list.
            if paragraph.getnext() is not None:
                remove([paragraph])


def _is_unseen_row(row: Element) -> bool:
    return any(is_on(row.find(f"{W}trPr/{W}{name}")) for name in ("del", "hidden"))


def _is_filler(control: Element) -> bool:
    """Whether a content control is a table of contents, or only asks to be filled in."""
    if value(control, "sdtPr", "docPartObj", "docPartGallery") == "Table of Contents":
        return True
    is_inline = control.getparent().tag == f"{W}p"
    return is_inline and is_on(control.find(f"{W}sdtPr/{W}showingPlcHdr"))


def _write_as_drawn(run: Element, run_format: dict[str, Element]) -> None:
    """Put a run's superscripts and symbols into its text."""
    font = run_format["rFonts"].get(f"{W}ascii") if "rFonts" in run_format else None
    for text in run.iterchildren(f"{W}t"):
        text.text = ticks.as_drawn(text.text or "", font)
        if _is_raised(run_format):
            text.text = formulas.raised(text.text)
    for symbol in run.findall(f"{W}sym"):
        character = chr(int(symbol.get(f"{W}char", "20"), 16) & 0xFF)
        symbol_font = symbol.get(f"{W}font")
        drawn = ticks.as_drawn(character, symbol_font)
        if symbol_font == "Symbol":
            drawn = _SYMBOL_FONT.get(character, character)
        if drawn != character or drawn in "±°":
            run.replace(symbol, _new_run(drawn)[0])


def _is_raised(run_format: dict[str, Element]) -> bool:
    if "vertAlign" in run_format and run_format["vertAlign"].get(VALUE) == "superscript":
        return True
    position = run_format["position"].get(VALUE, "") if "position" in run_format else ""
    return position.isdecimal() and int(position) >= _MIN_RAISE


def _tick_bullets(package: Package, main: str) -> dict[tuple[str, str], str]:
    """Return the bullets that are ticks, crosses or boxes, by their list's id and their level."""
    bullets = {}
    for name in package.related(main, "numbering").values():
        root = package.xml(name)
        kinds = {kind.get(f"{W}abstractNumId"): kind for kind in root.iter(f"{W}abstractNum")}
        for numbering in root.iter(f"{W}num"):
            kind = kinds.get(value(numbering, "abstractNumId"), numbering)
            for level in (*kind.iter(f"{W}lvl"), *numbering.iter(f"{W}lvl")):
                fonts = level.find(f"{W}rPr/{W}rFonts")
                font = None if fonts is None else fonts.get(f"{W}ascii")
                place = (numbering.get(f"{W}numId"), level.get(f"{W}ilvl"))
                bullets[place] = ticks.of_bullet(value(level, "lvlText"), font)
    return {place: bullet for place, bullet in bullets.items() if bullet}


def _write_bullets(root: Element, styles: Styles, bullets: dict[tuple[str, str], str]) -> None:
    if not bullets:
        return
    for paragraph in root.iter(f"{W}p"):
        numbering = styles.paragraph_property(paragraph, "numPr")
        if numbering is not None and _has_text(paragraph):
            bullet = bullets.get((value(numbering, "numId"), value(numbering, "ilvl") or "0"))
            if bullet:
                _prepend(paragraph, f"{bullet} ")


def _write_fields(root: Element) -> None:
    """Write the state of each tick box and drop-down list, and mark each page number."""
    for field in list(root.iter(f"{W}ffData")):
        run = field.getparent().getparent()
        box = field.find(f"{W}checkBox")
        entries = field.findall(f"{W}ddList/{W}listEntry")
        if box is not None:
            checked = box.find(f"{W}checked")
            is_ticked = is_on(box.find(f"{W}default") if checked is None else checked)
            run.addprevious(_new_run(ticks.box(is_ticked)))
        elif entries:
            chosen = int(value(field, "ddList", "result") or 0)
            run.addprevious(_new_run(entries[min(chosen, len(entries) - 1)].get(VALUE, "")))

    if root.tag not in (f"{W}hdr", f"{W}ftr"):
        return
    for field in list(root.iter(f"{W}fldSimple", f"{W}instrText")):
        instruction = field.get(f"{W}instr") or field.text or ""
        if instruction.strip().upper().startswith(_PAGE_FIELDS) and "REF" not in instruction:
            starts = field.xpath("preceding::*[local-name()='fldChar'][1]/..")
            start = field if field.tag == f"{W}fldSimple" or not starts else starts[0]
            start.addprevious(_new_run(marks.PAGE_NUMBER))


def _mark_structure(root: Element, styles: Styles) -> None:
    """Mark the title, the definitions in LibreOffice's lists, and the header rows of tables."""
    for paragraph in root.iter(f"{W}p"):
        style_name = styles.name(paragraph)
        if style_name == "title" and _has_text(paragraph):
            _prepend(paragraph, marks.TITLE)
        elif style_name == "list contents" and _has_text(paragraph):
            _prepend(paragraph, "• ")
    for table in root.iter(f"{W}tbl"):
        rows = table.findall(f"{W}tr")
        for row in rows:
            is_repeated = is_on(row.find(f"{W}trPr/{W}tblHeader"))
            if is_repeated or (row is rows[0] and _first_row_stands_out(table, rows, styles)):
                for paragraph in row.iterfind(f"{W}tc/{W}p"):
                    paragraph.append(_new_run(marks.HEADER_ROW))


def _first_row_stands_out(table: Element, rows: list[Element], styles: Styles) -> bool:
    """Whether the first row has a shading of its own, or its own format in the table's style."""
    shadings = [_last_cell_shading(row) for row in rows]
    if shadings[0] not in _NO_SHADING and shadings[0] not in shadings[1:]:
        return True
    look = table.find(f"{W}tblPr/{W}tblLook")
    if look is None or look.get(f"{W}firstRow") not in ("1", "true"):
        return False
    lineage = styles.lineage(value(table, "tblPr", "tblStyle"))
    first_row_format = f"{W}tblStylePr[@{W}type='firstRow']"
    return any(style.find(first_row_format) is not None for style in lineage)


def _last_cell_shading(row: Element) -> str | None:
    shading = row.find(f"{W}tc[last()]/{W}tcPr/{W}shd")
    return None if shading is None else str(shading.get(f"{W}fill", "auto"))


def _take_unread(root: Element) -> list[str]:
    """List what cannot be read. Older files have embedded objects and pictures of their own."""
    parts = drawings.take_unread(root)
    for embedded in list(root.iter(f"{W}object", f"{W}altChunk")):
        parts.append(unread.OBJECT)
        remove([embedded])
    for picture in root.iterfind(f".//{W}r/{W}pict/{{*}}shape/{{*}}imagedata"):
        if RELATIONSHIP_ID in picture.attrib and not drawings.is_stand_in(picture):
            parts.append(unread.PICTURE)
    return parts


def _headers_and_footers(package: Package, main: str) -> list[Element]:
    """Return those that are shown. A file keeps a first page's even when it is switched off."""
    parts = package.related(main, "header", "footer")
    settings = [package.xml(name) for name in package.related(main, "settings").values()]
    has_even_pages = any(is_on(root.find(f"{W}evenAndOddHeaders")) for root in settings)
    shown = []
    for reference in package.xml(main).iter(f"{W}headerReference", f"{W}footerReference"):
        pages = reference.get(f"{W}type")
        if pages == "first" and not is_on(reference.getparent().find(f"{W}titlePg")):
            continue
        if (pages != "even" or has_even_pages) and reference.get(RELATIONSHIP_ID) in parts:
            shown.append(parts[reference.get(RELATIONSHIP_ID)])
    return [package.xml(name) for name in dict.fromkeys(shown)]


def _append_margins(body: Element, margins: list[Element]) -> None:
    """Add each distinct header and footer to the body, outside its last section."""
    by_text = {"".join(margin.itertext()): margin for margin in margins if _has_text(margin)}
    for margin in by_text.values():
        etree.SubElement(body, f"{W}p").append(_new_run(marks.SECTION_END))
        body.extend(deepcopy(margin))
