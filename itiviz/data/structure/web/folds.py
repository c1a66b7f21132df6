"""Tells a folded part of a page from a hidden one.

The answers of an accordion and the panels behind tabs are marked as hidden, but any reader can open
them. They are known by the control that opens them, or by the names that such parts usually have.
"""

import re

from lxml.html import HtmlElement

from itiviz.data.files.cells import tidy

_TARGET_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "href")
_CONTROLS = "//*[@aria-controls or @data-target or @data-bs-target] | //a[starts-with(@href, '#')]"
_FOLD_CLASS = re.compile(
    r"accordion|collaps|answer|spoiler|toggle|expand|read-?more|tab+(?:ed)?[-_]*(?:pane|content|item)"
    r"|faq[-_]*(?:a\b|body|content|panel|text)",
    re.IGNORECASE,
)
# These open too, but they are part of the site and not of the document.
_POPUP = re.compile(r"dialog|modal|menu|tooltip|popup|alert|cookie", re.IGNORECASE)
_OPENER = (
    "descendant-or-self::*"
    "[self::button or self::label or @aria-expanded or @onclick or @role='button']"
)


def controls(root: HtmlElement) -> dict[str, HtmlElement]:
    """Return the buttons, links and tabs that open something, by the id of what they open."""
    found: dict[str, HtmlElement] = {}
    for control in root.xpath(_CONTROLS):
        for attribute in _TARGET_ATTRIBUTES:
            for target in control.get(attribute, "").split():
                found.setdefault(target.removeprefix("#"), control)
    return found


def is_folded(element: HtmlElement, controls_by_id: dict[str, HtmlElement]) -> bool:
    """Whether a reader can open this hidden element."""
    classes = element.get("class", "")
    if _POPUP.search(f"{element.get('role', '')} {classes}"):
        return False
    if element.get("hidden") == "until-found" or element.get("role") == "tabpanel":
        return True
    if element.get("id") in controls_by_id or _FOLD_CLASS.search(classes):
        return True
    return _follows_its_opener(element)


def _follows_its_opener(element: HtmlElement) -> bool:
    """Whether it comes right after a button, or is all that follows a question."""
    previous = element.getprevious()
    if previous is None or element.tag in ("span", "input") or element.xpath("ancestor::form"):
        return False
    if previous.xpath(_OPENER):
        return True
    following = element.getnext()
    ends_there = following is None or following.tag == previous.tag != "p" or _asks(following)
    return _asks(previous) and ends_there


def _asks(element: HtmlElement) -> bool:
    return bool(element.text_content().rstrip(" \n\t+▼▾").endswith("?"))


def title_tab_panels(root: HtmlElement, controls_by_id: dict[str, HtmlElement]) -> None:
    """Move each tab's name to the top of its panel, where it heads the text that it is about."""
    by_id = {element.get("id"): element for element in root.xpath("//*[@id]")}
    for panel in root.xpath("//*[@role='tabpanel' or contains(@class, 'tab-pane')]"):
        tab = by_id.get(panel.get("aria-labelledby"), controls_by_id.get(panel.get("id")))
        if tab is None:
            tab = _tab_at_same_position(panel)
        if tab is None or panel in tab.iterancestors() or tab in panel.iterancestors():
            continue
        summary = panel.makeelement("summary")
        summary.text = tidy(tab.text_content())
        summary.tail = panel.text
        panel.text = None
        panel.insert(0, summary)
        panel.tag = "details"
        tab.clear(keep_tail=True)
        tab.set("role", "tab")  # It keeps its position among the tabs.


def _tab_at_same_position(panel: HtmlElement) -> HtmlElement | None:
    """Find the tab of a panel that does not name it: the second panel has the second tab."""
    tabs = panel.xpath("preceding::*[@role='tablist'][1]//*[@role='tab']")
    position = len(panel.xpath("preceding-sibling::*[@role='tabpanel']"))
    return tabs[position] if position < len(tabs) else None
