"""Removes the text of a page that has the colour of its background."""

from lxml.html import HtmlElement

from itiviz.data.structure import colours
from itiviz.data.structure.web.css import Style

_OUTSIDE_STYLES = (
    "//link[contains(@rel, 'stylesheet')] | //script[@src] | //style[contains(., '@import')]"
)
# With any of these, the text may be drawn on something other than its ancestors' background.
_BACKDROPS = ("background-image", "color-scheme", "position", "text-shadow")
_UNSET = ("", "none", "transparent", "inherit", "static")
_HAVE_OWN_COLOURS = ("a", "button", "mark", "select", "textarea")

_Colours = tuple[str | None, str | None]  # Those of the text and of its background.


def remove_unseen(root: HtmlElement, styles: dict[HtmlElement, Style]) -> None:
    """Empty each such text. The elements stay, since their children may have other colours.

    If the page has styles from outside, any element may have colours of which we know nothing. Then
    only an element that sets both colours itself is judged.
    """
    if not styles and not root.xpath("//*[@color or @bgcolor]"):
        return
    has_outside_styles = bool(root.xpath(_OUTSIDE_STYLES))
    found: dict[HtmlElement, _Colours] = {}
    for element in root.iter():
        inherited = found.get(element.getparent(), ("black", "white"))
        if has_outside_styles or element.tag in _HAVE_OWN_COLOURS:
            inherited = (None, None)
        found[element] = _colours_of(element, styles.get(element, {}), inherited)
        if colours.blends_in(*found[element]):
            element.text = " " if element.text else None  # It still parts the words around it.
            for child in element:
                child.tail = " " if child.tail else None


def _colours_of(element: HtmlElement, style: Style, inherited: _Colours) -> _Colours:
    text_colour, background = inherited
    own_colour = style.get("color") or element.get("color") or element.get("text", "")
    own_background = style.get("background") or element.get("bgcolor", "")
    if own_colour not in ("", "inherit"):
        text_colour = own_colour
    if own_background not in _UNSET:
        background = own_background
    if "background" in element.attrib or any(
        style.get(name, "") not in _UNSET for name in _BACKDROPS
    ):
        background = None
    return text_colour, background
