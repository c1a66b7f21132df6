"""Pictures, charts and shapes, which Word, PowerPoint and Excel all store in the same way."""

from lxml.etree import _Element as Element

from itiviz.data.structure import unread
from itiviz.data.structure.office.package import remove

# The prefixes of the tags of drawings and of presentations, as lxml writes them.
A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"

_EMU_PER_PIXEL = 9_525
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def remove_hidden(root: Element) -> None:
    """Remove the shapes that the selection pane hides."""
    for properties in list(root.iter("{*}cNvPr", "{*}docPr")):
        if properties.get("hidden") in ("1", "true"):
            parent = properties.getparent()
            is_wrapped = properties.tag.endswith("cNvPr") and parent.tag.endswith("Pr")
            remove([parent.getparent() if is_wrapped else parent])


def take_unread(root: Element) -> list[str]:
    """List the pictures, charts, diagrams and embedded objects, and remove the charts.

    anydoc would read a chart's stored numbers, where the reader sees 15% and not 0.15. A diagram
    stays, since its words can be read although its arrows cannot.
    """
    parts = []
    for element in list(root.iter("{*}graphicData", "{*}pic")):
        if is_stand_in(element):
            continue
        kind = element.get("uri", "").rpartition("/")[2]
        if element.tag.endswith("pic") and not _is_icon(element):
            parts.append(unread.PICTURE)
        elif kind in ("chart", "chartex"):
            parts.append(unread.CHART)
            remove([element])
        elif kind == "diagram":
            parts.append(unread.DIAGRAM)
        elif kind == "ole":
            parts.append(unread.OBJECT)
            remove([element])
    return parts


def is_stand_in(element: Element) -> bool:
    """Whether it is only a copy for older programs, or the preview of an embedded object."""
    return next(element.iterancestors(_FALLBACK, "{*}oleObj"), None) is not None


def _is_icon(picture: Element) -> bool:
    size = picture.find("{*}spPr/{*}xfrm/{*}ext")
    if size is None:
        return False
    width, height = (emu(size, side) / _EMU_PER_PIXEL for side in ("cx", "cy"))
    return width > 0 and unread.is_icon(width, height)


def spans(shape: Element) -> list[range]:
    """Return what a shape covers across and down, or nothing if it is turned or does not say."""
    frame = next(shape.iter("{*}xfrm"), None)
    if frame is None or emu(frame, "rot") or shape.tag == f"{P}grpSpPr":
        return []
    corner = frame.find(f"{A}off")
    size = frame.find(f"{A}ext")
    if corner is None or size is None:
        return []
    return [range(emu(corner, axis), emu(corner, axis) + emu(size, f"c{axis}")) for axis in "xy"]


def emu(element: Element, attribute: str) -> int:
    """Return a length in Office's own unit, or 0 if it is missing or given in another."""
    value = element.get(attribute, "")
    return int(value) if value.removeprefix("-").isdecimal() else 0
