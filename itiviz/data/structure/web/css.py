"""Finds the few CSS properties that change what a page says, such as `display` and strike-out.

They come from `style` attributes and from the page's own <style> elements. Linked style sheets are
not fetched, and rules for certain media, such as print or small screens, are not applied.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import cssselect2
import tinycss2
from lxml.html import HtmlElement

# The properties that are looked for. A longhand is stored under the name of its shorthand.
_PROPERTIES = {
    "display": "display",
    "visibility": "visibility",
    "text-decoration": "text-decoration",
    "text-decoration-line": "text-decoration",
    "vertical-align": "vertical-align",
    "font-weight": "font-weight",
    "list-style": "list-style",
    "list-style-type": "list-style",
    "content": "content",
    "color": "color",
    "background": "background",
    "background-color": "background",
    "background-image": "background-image",
    "color-scheme": "color-scheme",
    "position": "position",
    "text-shadow": "text-shadow",
}
_PLAIN_MEDIA = ("", "all", "screen")

Style = dict[str, str]
_Declaration = tuple[str, str, bool]  # A property, its value, and whether it is !important.


def styles(root: HtmlElement) -> dict[HtmlElement, Style]:
    """Return each styled element's own properties, in document order. None is inherited."""
    from_sheets = _from_style_sheets(root)
    elements = root.iter() if from_sheets else root.xpath("//*[@style]")
    found = {}
    for element in elements:
        declarations = [*from_sheets.get(element, ()), *_declarations(element.get("style", ""))]
        # The last declaration of a property wins, so the important ones go to the end.
        declarations.sort(key=lambda declaration: declaration[2])
        if declarations:
            found[element] = {name: value for name, value, _ in declarations}
    return found


def _from_style_sheets(root: HtmlElement) -> dict[HtmlElement, list[_Declaration]]:
    """Return the declarations that apply to each element, from the weakest to the strongest."""
    matcher = cssselect2.Matcher()
    has_rules = False
    for selector, declarations in _rules(root):
        matcher.add_selector(selector, declarations)
        has_rules = True
    if not has_rules:
        return {}

    found: dict[HtmlElement, list[_Declaration]] = {}
    for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
        for *_, declarations in matcher.match(wrapper):
            found.setdefault(wrapper.etree_element, []).extend(declarations)
    return found


def _rules(root: HtmlElement) -> Iterator[tuple[Any, tuple[_Declaration, ...]]]:
    """Yield each selector that sets one of the properties, with its declarations."""
    for sheet in root.xpath("//style[not(ancestor::noscript or ancestor::template)]"):
        if sheet.get("media", "").strip().lower() not in _PLAIN_MEDIA:
            continue
        for rule in _plain_rules(tinycss2.parse_stylesheet(sheet.text or "")):
            declarations = _declarations(tinycss2.serialize(rule.content))
            if not declarations:
                continue
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError:
                continue  # A browser skips such a rule too.
            for selector in selectors:
                if selector.pseudo_element is None:
                    yield selector, declarations
                elif selector.pseudo_element in ("before", "marker"):  # It may draw a bullet.
                    yield selector, tuple(item for item in declarations if item[0] == "content")


def _plain_rules(rules: list[Any]) -> Iterator[Any]:
    """Yield the rules that hold on any screen."""
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content:
            condition = tinycss2.serialize(rule.prelude).strip().lower()
            is_plain_media = rule.lower_at_keyword == "media" and condition in _PLAIN_MEDIA
            if is_plain_media or rule.lower_at_keyword == "layer":
                yield from _plain_rules(tinycss2.parse_rule_list(rule.content))


@lru_cache(maxsize=1_024)
def _declarations(text: str) -> tuple[_Declaration, ...]:
    found = []
    for item in tinycss2.parse_blocks_contents(text):
        if item.type == "declaration" and item.lower_name in _PROPERTIES:
            value = tinycss2.serialize(item.value).strip().lower()
            found.append((_PROPERTIES[item.lower_name], value, item.important))
    return tuple(found)
