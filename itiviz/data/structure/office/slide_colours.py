"""Removes the text of a PowerPoint slide that has the colour of its background.

A text's background is its own box's fill, if that has one. Otherwise it is the slide's, unless a
painted shape or a picture of the slide, its layout or its master could lie under the text.
"""

from lxml.etree import _Element as Element

from itiviz.data.structure import colours
from itiviz.data.structure.office import drawings
from itiviz.data.structure.office.drawings import A, P
from itiviz.data.structure.office.package import Package

_PAINT = (
    "descendant-or-self::*[local-name()='pic' or local-name()='graphicFrame'"
    " or local-name()='fillRef' or local-name()='spPr'"
    " and *[contains(local-name(), 'Fill') and local-name()!='noFill']]"
)


def remove_unseen(package: Package, slide_name: str) -> None:
    """Empty each such run. Only a colour that is set on the run itself is looked at."""
    names = [slide_name]
    for kind in ("slideLayout", "slideMaster", "theme"):
        names += package.related(names[-1], kind).values()
    layers = [package.xml(name) for name in names]
    palette = _palette(layers)
    for properties in layers[0].iterfind(f".//{A}r/{A}rPr[{A}solidFill]"):
        colour = _colour(properties.find(f"{A}solidFill"), palette)
        if colours.blends_in(colour, _colour(_background(properties, layers), palette)):
            for text in properties.itersiblings(f"{A}t"):
                text.text = " "  # It still parts the words around it.


def _palette(layers: list[Element]) -> dict[str, str]:
    """Return the theme's colours, also by the names that the slide has for them, such as "bg1"."""
    by_name = {}
    for entry in layers[-1].iterfind(f"{A}themeElements/{A}clrScheme/*/*"):
        name = entry.getparent().tag.removeprefix(A)
        by_name[name] = entry.get("lastClr", entry.get("val"))
    roles = {}
    for layer in reversed(layers):
        for mapping in layer.iter(f"{P}clrMap", f"{A}overrideClrMapping"):
            roles = dict(mapping.attrib)
    return by_name | {role: by_name.get(name, "") for role, name in roles.items()}


def _colour(fill: Element | None, palette: dict[str, str]) -> str | None:
    """Return the colour within a fill, unless it is made lighter, darker or transparent."""
    if fill is None or len(fill) != 1 or len(fill[0]):
        return None
    name = fill[0].get("val", "")
    return f"#{palette.get(name, name)}"


def _background(run_properties: Element, layers: list[Element]) -> Element | None:
    """Return the plain fill that is under a run, if that is known."""
    if any(run_properties.find(A + tag) is not None for tag in ("highlight", "ln", "effectLst")):
        return None
    box = next(run_properties.iterancestors(f"{P}sp", f"{A}tc"), None)
    if box is None:
        return None
    own_fill = box.find(f"*/{A}solidFill")
    if own_fill is not None or box.getparent().tag != f"{P}spTree":
        return own_fill
    for layer in layers:
        for shape in layer.iterfind(f"{P}cSld/{P}spTree/*"):
            if _may_overlap(box, shape) and shape.xpath(_PAINT):
                return None
    for layer in layers:
        background = layer.find(f"{P}cSld/{P}bg")
        if background is not None:
            plain = background.find(f"{P}bgRef[@idx='1001']")  # The theme's first, plain fill.
            return background.find(f"*/{A}solidFill") if plain is None else plain
    return None


def _may_overlap(first: Element, second: Element) -> bool:
    """Whether two shapes overlap, which they may do if the place of either is not known."""
    spans = zip(drawings.spans(first), drawings.spans(second), strict=False)
    return all(one.start <= other.stop and other.start <= one.stop for one, other in spans)
