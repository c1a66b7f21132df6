"""Reads a PowerPoint file, after editing its XML until it says what the audience sees.

Hidden slides and shapes go, and so do speaker notes and whatever lies beside a slide. Each slide is
a section under its title. Text that the slides share, such as a footer, is read once.
"""

import io
from copy import deepcopy

from lxml import etree
from lxml.etree import _Element as Element

from itiviz.data.structure import formulas, ticks, unread
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.office import drawings, marks, slide_colours, tree
from itiviz.data.structure.office.drawings import A, P
from itiviz.data.structure.office.package import RELATIONSHIP_ID, Package, remove

_SHAPES = f"{P}cSld/{P}spTree"
_PLACEHOLDER = f"{P}nvSpPr/{P}nvPr/{P}ph"
_OFF = ("0", "false")


def read(file: io.BytesIO) -> tuple[list[Block], list[str]]:
    """Return the blocks, and notices that follow the file's name."""
    package = Package(file)
    main = package.main_part()
    presentation = package.xml(main)
    if presentation.tag != f"{P}presentation":
        raise ValueError("it is another kind of Office file")
    slide_names = _shown_slides(package, main)

    unread_parts = []
    shared_shapes: dict[str, Element] = {}  # By their text.
    for name in slide_names:
        slide_colours.remove_unseen(package, name)
        shapes = package.xml(name).find(_SHAPES)
        for shape in [*_take_footers(shapes), *_background_text(package, name)]:
            shared_shapes.setdefault(_text(shape), shape)
        _remove_unseen(shapes, presentation.find(f"{P}sldSz"))
        unread_parts += drawings.take_unread(shapes)
        unread_parts += _take_speaker_notes(package, name)
        _mark_structure(shapes, is_first=name == slide_names[0])
    if slide_names:
        package.xml(slide_names[-1]).find(_SHAPES).extend(shared_shapes.values())
    for name in slide_names:
        _write_as_drawn(package.xml(name))
    return tree.blocks(package.to_bytes(), "pptx"), unread.notices(unread_parts)


def _shown_slides(package: Package, main: str) -> list[str]:
    """Return the names of the slides that are shown, and take the others out of the slide list."""
    parts = package.related(main, "slide")
    shown = []
    for entry in package.xml(main).findall(f"{P}sldIdLst/{P}sldId"):
        name = parts.get(entry.get(RELATIONSHIP_ID))
        if name is None or package.xml(name).get("show") in _OFF:
            remove([entry])
        else:
            shown.append(name)
    return shown


def _text(element: Element) -> str:
    return "".join(text.text or "" for text in element.iter(f"{A}t")).strip()


def _placeholder_type(shape: Element) -> str | None:
    """Return the role that the layout gives a shape, such as "title", or None if it has none."""
    placeholder = shape.find(_PLACEHOLDER)
    return None if placeholder is None else str(placeholder.get("type", "body"))


def _take_footers(shapes: Element) -> list[Element]:
    """Take the footers off a slide, as ordinary shapes."""
    footers = [shape for shape in shapes if _placeholder_type(shape) == "ftr"]
    remove(footers)
    for footer in footers:
        remove(footer.findall(_PLACEHOLDER))
    return footers


def _background_text(package: Package, slide_name: str) -> list[Element]:
    """Return copies of the text boxes that show through from a slide's layout and its master."""
    found = []
    name = slide_name
    for kind in ("slideLayout", "slideMaster"):
        parents = list(package.related(name, kind).values())
        if not parents or package.xml(name).get("showMasterSp") in _OFF:
            break
        name = parents[0]
        drawings.remove_hidden(package.xml(name))
        for shape in package.xml(name).iterfind(f"{_SHAPES}/{P}sp"):
            is_page_number = shape.find(f".//{A}fld") is not None
            if _placeholder_type(shape) is None and _text(shape) and not is_page_number:
                found.append(deepcopy(shape))
    return found


def _remove_unseen(shapes: Element, slide_size: Element | None) -> None:
    drawings.remove_hidden(shapes)
    if slide_size is not None:
        remove([shape for shape in shapes if _is_beside_slide(shape, slide_size)])


def _is_beside_slide(shape: Element, slide_size: Element) -> bool:
    for span, length in zip(drawings.spans(shape), ("cx", "cy"), strict=False):
        if span.start > drawings.emu(slide_size, length) or span.stop < 0:
            return True
    return False


def _take_speaker_notes(package: Package, slide_name: str) -> list[str]:
    """Empty the slide's page of notes, and list it if it had any."""
    parts = []
    for name in package.related(slide_name, "notesSlide").values():
        shapes = list(package.xml(name).iter(f"{P}sp"))
        if any(_placeholder_type(shape) == "body" and _text(shape) for shape in shapes):
            parts.append(unread.SPEAKER_NOTE)
        remove(shapes)
    return parts


def _mark_structure(shapes: Element, *, is_first: bool) -> None:
    """Put the title first, mark the header rows of tables, and end the slide's section."""
    roles = [_placeholder_type(shape) for shape in shapes]
    for shape, role in zip(list(shapes), roles, strict=True):
        if role in ("title", "ctrTitle"):
            shapes.insert(0, shape)
            if is_first and (role == "ctrTitle" or "subTitle" in roles):
                _mark(shape, marks.TITLE)
    for table in shapes.iter(f"{A}tbl"):
        properties = table.find(f"{A}tblPr")
        if properties is not None and properties.get("firstRow") in ("1", "true"):
            for cell in table.iterfind(f"{A}tr[1]/{A}tc"):
                _mark(cell, marks.HEADER_ROW)

    end = shapes
    for tag in (f"{P}sp", f"{P}txBody", f"{A}p", f"{A}r", f"{A}t"):
        end = etree.SubElement(end, tag)
    end.text = marks.SECTION_END


def _mark(element: Element, mark: str) -> None:
    """Add a run with the mark after the element's first run, if it has one."""
    first_run = element.find(f".//{A}r")
    if first_run is not None:
        run = etree.Element(f"{A}r")
        etree.SubElement(run, f"{A}t").text = mark
        first_run.addnext(run)


def _write_as_drawn(slide: Element) -> None:
    """Put superscripts, the ticks of symbol fonts, and bullets that are ticks into the text."""
    for properties in slide.iterfind(f".//{A}r/{A}rPr"):
        for text in properties.itersiblings(f"{A}t"):
            for font in properties.iterchildren(f"{A}latin"):
                text.text = ticks.as_drawn(text.text or "", font.get("typeface"))
            for font in properties.iterchildren(f"{A}sym"):
                if "\uf000" <= (text.text or "") <= "\uf0ff":  # Only these use the symbol font.
                    text.text = ticks.as_drawn(text.text, font.get("typeface"))
            baseline = properties.get("baseline", "0").rstrip("%")
            if baseline.isdecimal() and int(baseline) > 0:
                text.text = formulas.raised(text.text or "")
    for character in slide.iterfind(f".//{A}p/{A}pPr/{A}buChar"):
        properties = character.getparent()
        font = properties.find(f"{A}buFont")
        typeface = None if font is None else font.get("typeface")
        bullet = ticks.of_bullet(character.get("char", ""), typeface)
        if bullet and _text(properties.getparent()):
            text = properties.getparent().find(f".//{A}t")
            text.text = f"{bullet} {text.text or ''}"
