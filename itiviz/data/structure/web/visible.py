"""Edits a page's tree, so that its text is what a reader sees.

1. Formulas become plain text.
2. Hidden and struck-out parts go, and so do scripts, the site's menus, and text in the colour of
   its background. Folded parts stay.
3. What is drawn and not written, such as a ticked box, becomes text.
"""

import re

from lxml.html import HtmlElement

from itiviz.data.structure import formulas, ticks, unread
from itiviz.data.structure.web import css, folds, text_colours

_NOT_CONTENT = (
    "//head | //script | //style | //noscript | //template | //rp | //dialog[not(@open)]"
    " | //nav | //*[@role='navigation'] | //header//li[a] | //footer//li[a]"
    " | //body/header[not(.//h1)] | //*[@role='banner'][not(.//h1)]"
)
# The two classes are Tailwind's and Bootstrap's, whose style sheets are linked and so not read.
_STRUCK = (
    "//del | //s | //strike | //*[contains(concat(' ', @class, ' '), ' line-through ')"
    " or contains(@class, 'text-decoration-line-through')]"
)
# Wikipedia, KaTeX and MathJax show a picture of a formula, and hide its MathML beside that.
_FORMULA_WRAPPER = (
    "ancestor::*[contains(@class, 'mwe-math-element') or @class='katex' or self::mjx-container]"
)
_LIST_TYPES = {"lower-(alpha|latin)": "a", "upper-(alpha|latin)": "A"}
_LIST_TYPES |= {"lower-roman": "i", "upper-roman": "I"}
_BOLD_WEIGHTS = ("bold", "bolder", "600", "700", "800", "900")
_MAX_ALT_CHARACTERS = 12  # Enough for "Not included". A longer text describes a picture.
_TICK_CLASS = re.compile(r"(?:^|[\s-])(?:check|checkmark|tick)(?:$|[\s-])")
_CROSS_CLASS = re.compile(r"(?:^|[\s-])(?:times|xmark|cross|x(?!-\d)|close)(?:$|[\s-])")
_ICON_NAME = re.compile(r"icon|logo|badge|avatar|emoji|spacer|shields\.io", re.IGNORECASE)
_PIXELS = re.compile(r"\s*(\d{1,6}(?:\.\d+)?)\s*(?:px)?\s*")


def keep_visible(root: HtmlElement) -> None:
    """Apply the steps above to the tree, in place."""
    _write_formulas(root)
    styles = css.styles(root)
    controls = folds.controls(root)
    _drop_hidden(root, styles, controls)
    text_colours.remove_unseen(root, styles)
    folds.title_tab_panels(root, controls)
    for element in root.xpath(_NOT_CONTENT):
        element.drop_tree()
    for element in root.xpath(_STRUCK):
        set_text(element, "")
    for element, style in styles.items():
        _apply_style(element, style)
    _write_form_fields(root)
    _write_icons_in_cells(root)
    _write_bullets(root, styles)
    for drawing in root.xpath("//svg | //video | //audio | //iframe | //object | //canvas"):
        if drawing.tag == "svg" and drawing.find(".//text") is not None:
            drawing.tag = "img"  # It has words, so it is a picture and no mere ornament.
        set_text(drawing, "")


def set_text(element: HtmlElement, text: str) -> None:
    """Replace all that is inside the element."""
    del element[:]
    element.text = _storable(text)


def _storable(text: str) -> str:
    """lxml refuses to store control characters, although it parses them."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", text)


def _write_formulas(root: HtmlElement) -> None:
    for math in root.xpath("//math[not(ancestor::math)]"):
        wrappers = math.xpath(_FORMULA_WRAPPER)
        holder = wrappers[0] if wrappers else math
        set_text(holder, formulas.of_mathml(math))
        holder.tag = "span"
    for picture in root.xpath("//img[contains(@class, 'mwe-math')][@alt]"):
        set_text(picture, formulas.of_latex(picture.get("alt")))
        picture.tag = "span"


def _drop_hidden(
    root: HtmlElement, styles: dict[HtmlElement, css.Style], controls: dict[str, HtmlElement]
) -> None:
    hidden = root.xpath("//*[@hidden]")
    for element, style in styles.items():
        if style.get("display") == "none" or style.get("visibility") in ("hidden", "collapse"):
            hidden.append(element)
    # All are judged before any is dropped, since the judgement looks at an element's neighbours.
    unseen = [element for element in hidden if not folds.is_folded(element, controls)]
    for element in dict.fromkeys(unseen):
        if element.tag in ("html", "body"):  # A script shows the page once it has loaded.
            continue
        if element.tag in ("td", "th") and "visibility" in styles.get(element, {}):
            set_text(element, "")  # It still takes up its column.
        elif element.getparent() is not None:
            element.drop_tree()


def _apply_style(element: HtmlElement, style: css.Style) -> None:
    """Give the element the tags that mean what its CSS shows."""
    if "line-through" in style.get("text-decoration", ""):
        set_text(element, "")
    if element.tag in ("span", "a", "small", "font") and style.get("vertical-align") == "super":
        _wrap_content(element, "sup")
    weight = style.get("font-weight")
    if element.tag == "b" and weight in ("normal", "400"):
        element.tag = "span"
    if weight in _BOLD_WEIGHTS and element.xpath("ancestor-or-self::td"):  # It marks a header.
        _wrap_content(element, "b")
    if element.tag == "ol":
        for pattern, list_type in _LIST_TYPES.items():
            if re.search(pattern, style.get("list-style", "")):
                element.set("type", list_type)


def _wrap_content(element: HtmlElement, tag: str) -> None:
    wrapper = element.makeelement(tag)
    set_text(wrapper, element.text or "")
    wrapper.extend(element)
    element.text = None
    element.append(wrapper)


def _write_form_fields(root: HtmlElement) -> None:
    """Write what is ticked, chosen or filled in."""
    for field in root.xpath("//input"):
        kind = field.get("type", "text").lower()
        if kind in ("checkbox", "radio") and field.get("role") != "button":
            set_text(field, f" {ticks.box('checked' in field.attrib)} ")
        elif kind in ("text", "number", "date", "email", "tel"):
            set_text(field, field.get("value", ""))
    for menu in root.xpath("//select"):
        set_text(menu, ", ".join(menu.xpath(".//option[@selected]/text()")))


def _write_icons_in_cells(root: HtmlElement) -> None:
    """In a table that compares plans, a cell often holds only the icon of a tick or a cross."""
    for icon in root.xpath("//td[not(normalize-space())]//*[self::img or self::svg or not(*)]"):
        if icon.xpath("ancestor::svg"):
            continue
        name = icon.get("alt") or icon.get("aria-label") or icon.findtext("title") or ""
        if not 0 < len(name) <= _MAX_ALT_CHARACTERS:
            name = _mark_of_class(icon.get("class", ""))
        if name:
            icon.tag = "span"
            set_text(icon, name)


def _write_bullets(root: HtmlElement, styles: dict[HtmlElement, css.Style]) -> None:
    """Write the tick or cross that CSS or an icon draws before the words of a list item."""
    for item in list(root.iter("li")):
        own = styles.get(item, {})
        inherited = styles.get(item.getparent(), {}).get("list-style", "")
        drawn = own.get("content") or own.get("list-style") or inherited
        bullet = ticks.of_bullet(drawn.strip("\"' \u00a0")) or _opening_icon(item)
        if not bullet:
            continue
        for words in item.xpath("(.//text()[normalize-space()][not(ancestor::svg)])[1]"):
            holder = words.getparent()
            marked = f"{bullet} {_storable(words)}"
            if words.is_tail:
                holder.tail = marked
            else:
                holder.text = marked


def _opening_icon(item: HtmlElement) -> str:
    """Return the tick or cross that an item shows as an icon before any of its text, if any."""
    element = item
    while len(element) and not (element.text or "").strip():
        element = element[0]
        if element.tag == "svg" or not element.text_content().strip():
            name = element.get("alt") or element.get("aria-label", "")
            mark = ticks.of_bullet(name) or _mark_of_class(f"{element.get('class', '')} {name}")
            if mark:
                return mark
    return ""


def _mark_of_class(classes: str) -> str:
    if _TICK_CLASS.search(classes):
        return "✓"
    return "✗" if _CROSS_CLASS.search(classes) else ""


def unread_parts(root: HtmlElement) -> list[str]:
    """List the pictures and the like that are left in a tree after `keep_visible`."""
    parts = []
    for element in root.iter("img", "video", "audio", "iframe", "object", "embed", "canvas"):
        if not _is_ornament(element):
            parts.append(unread.PICTURE if element.tag == "img" else unread.OBJECT)
    return parts


def _is_ornament(element: HtmlElement) -> bool:
    if element.get("role") == "presentation" or element.get("aria-hidden") == "true":
        return True
    source = element.get("src", "")
    name = "" if source.startswith("data:") else source
    if _ICON_NAME.search(f"{name} {element.get('class', '')}"):
        return True
    sizes = [_PIXELS.fullmatch(element.get(side, "")) for side in ("width", "height")]
    known = [float(size[1]) for size in sizes if size]
    return bool(known) and unread.is_icon(known[0], known[-1])
