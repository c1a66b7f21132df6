"""Edits the paragraphs of any OpenDocument file, until they say what a reader sees.

Comments, deletions, and hidden or struck-out text go. Superscripts, tick boxes and formulas become
plain text. Pictures and embedded objects are listed as unread.
"""

import re

from lxml.etree import _Element as Element

from itiviz.data.structure import formulas, ticks, unread
from itiviz.data.structure.office.package import Package, remove, replace_with_text

# The prefixes of tags and attributes, as lxml writes them.
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"

Properties = dict[str, str]
"""A style's properties, by their names without a prefix."""

_FAMILIES = {f"{TEXT}p": "paragraph", f"{TEXT}h": "paragraph", f"{TEXT}span": "text"}
_NOT_CONTENT = (f"{OFFICE}annotation", f"{TEXT}tracked-changes", f"{TEXT}table-of-content")
_PIXELS_PER_UNIT = {"in": 96, "cm": 37.8, "mm": 3.78, "pt": 4 / 3, "px": 1}
_LENGTH = re.compile(r"(-?\d+(?:\.\d+)?)(in|cm|mm|pt|px)")


def attributes(element: Element) -> Properties:
    """Return an element's attributes by their names without a prefix."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def pixels(element: Element, name: str) -> float | None:
    """Return a shape's "x", "y", "width" or "height", if it gives one."""
    return length_in_pixels(element.get(SVG + name, ""))


def length_in_pixels(text: str) -> float | None:
    length = _LENGTH.fullmatch(text)
    return float(length[1]) * _PIXELS_PER_UNIT[length[2]] if length else None


class Styles:
    """The styles that one part of a file can use: the shared ones, and its own automatic ones."""

    def __init__(self, package: Package, part: str) -> None:
        self._styles: dict[tuple[str, str], Element] = {}
        self._resolved: dict[tuple[str, str | None], Properties] = {}
        for name in ("styles.xml", part):
            if name in package.names:
                for style in package.xml(name).iterfind(f"*/{STYLE}style"):
                    self._styles[style.get(f"{STYLE}family"), style.get(f"{STYLE}name")] = style

    def properties(self, family: str, name: str | None) -> Properties:
        """Return a style's properties with those that it inherits.

        "title" is among them if the style is, or is based on, that of a document's title.
        """
        if (family, name) in self._resolved:
            return self._resolved[family, name]
        found: Properties = {}
        self._resolved[family, name] = found  # This also ends a circle of styles.
        style = self._styles.get((family, name or ""))
        if style is not None:
            found |= self.properties(family, style.get(f"{STYLE}parent-style-name"))
            for group in style:
                found |= attributes(group)
        if name == "Title":
            found["title"] = "true"
        return found


def keep_visible(root: Element, package: Package, styles: Styles) -> list[str]:
    """Edit everything under `root`, and return the parts that cannot be read."""
    remove(list(root.iter(*_NOT_CONTENT)))
    remove([element for element in root.iter(f"{TEXT}*", f"{DRAW}*") if _is_hidden(element)])
    for field in list(root.iter(f"{TEXT}hidden-paragraph")):
        if field.get(f"{TEXT}is-hidden") == "true":
            remove(list(field.iterancestors(f"{TEXT}p", f"{TEXT}h"))[:1])
    for child in root:
        _apply_styles(child, {}, styles)
    _write_tick_boxes(root)
    return _take_frames(root, package)


def _is_hidden(element: Element) -> bool:
    own = attributes(element)
    if element.tag == f"{TEXT}hidden-paragraph":
        return False  # It hides the paragraph around it, and so must be found later.
    return own.get("display") == "none" or own.get("is-hidden") == "true"


def is_unseen(properties: Properties) -> bool:
    """Whether text with these properties is hidden or struck out."""
    # LibreOffice may give the line's style, its type, or both.
    line = {properties.get(f"text-line-through-{name}") for name in ("style", "type")}
    is_struck = line != {None} and "none" not in line
    return is_struck or properties.get("display") == "none"


def _apply_styles(element: Element, inherited: Properties, styles: Styles) -> None:
    """Rewrite the element's own text as its style draws it, and then its children's."""
    properties = inherited
    if element.tag in _FAMILIES:
        name = element.get(f"{TEXT}style-name")
        properties = inherited | styles.properties(_FAMILIES[element.tag], name)
    elif element.tag == f"{TABLE}table-cell":
        properties = styles.properties("table-cell", element.get(f"{TABLE}style-name"))
    elif element.tag == f"{TEXT}note" or element.tag.startswith(DRAW):
        if is_unseen(inherited):
            element.clear(keep_tail=True)
        properties = {}

    if element.text:
        element.text = _as_drawn(element.text, properties)
    for child in element:
        _apply_styles(child, properties, styles)
        if child.tail:
            child.tail = _as_drawn(child.tail, properties)


def _as_drawn(text: str, properties: Properties) -> str:
    if is_unseen(properties):
        return ""
    if re.match(r"super|[1-9]", properties.get("text-position", "")):  # As in "33% 58%".
        return formulas.raised(text)
    return ticks.as_drawn(text, properties.get("font-name"))


def _write_tick_boxes(root: Element) -> None:
    """Write each box of a form. LibreOffice has controls of its own, and fields for Word's."""
    for field in list(root.iter("{*}fieldmark")):
        if attributes(field).get("type", "").endswith("FORMCHECKBOX"):
            settings = [attributes(setting) for setting in field]
            is_ticked = {"name": "Checkbox_Checked", "value": "true"} in settings
            replace_with_text(field, ticks.box(is_ticked))
    controls = {}
    for box in root.iter("{*}checkbox", "{*}radio"):
        own = attributes(box)
        is_ticked = own.get("current-state") == "checked" or own.get("current-selected") == "true"
        controls[own.get("id")] = f" {ticks.box(is_ticked)} {own.get('label', '')} "
    for control in list(root.iter(f"{DRAW}control")):
        if control.get(f"{DRAW}control") in controls:
            replace_with_text(control, controls[control.get(f"{DRAW}control")])


def _take_frames(root: Element, package: Package) -> list[str]:
    """Write formulas as text. Remove the other frames that hold no text, and list them."""
    parts = []
    for frame in list(root.iter(f"{DRAW}frame")):
        content = next(frame.iterchildren(f"{DRAW}*", f"{TABLE}table"), None)
        if content is None or content.tag in (f"{DRAW}text-box", f"{TABLE}table"):
            continue
        embedded = _embedded(content, package)
        math = next(embedded.iter("{*}math"), None)
        if math is not None:
            _write_formula(frame, formulas.of_mathml(math))
            continue
        if content.tag != f"{DRAW}image":
            is_chart = next(embedded.iter(f"{OFFICE}chart"), None) is not None
            parts.append(unread.CHART if is_chart else unread.OBJECT)
        elif not unread.is_icon(pixels(frame, "width") or 0, pixels(frame, "height") or 0):
            parts.append(unread.PICTURE)
        remove([frame])
    return parts


def _embedded(content: Element, package: Package) -> Element:
    """Return the XML of an embedded object, which is inside its element or in a folder."""
    folder = attributes(content).get("href", "").removeprefix("./").rstrip("/")
    name = f"{folder}/content.xml"
    return package.xml(name) if name in package.names else content


def _write_formula(frame: Element, formula: str) -> None:
    """In a paragraph, the text takes the frame's place. On a slide, it becomes a text box."""
    if frame.getparent().tag.startswith(TEXT):
        replace_with_text(frame, formula)
        return
    text_box = frame.makeelement(f"{DRAW}text-box")
    text_box.append(frame.makeelement(f"{TEXT}p"))
    text_box[0].text = formula
    frame[:] = [text_box]
