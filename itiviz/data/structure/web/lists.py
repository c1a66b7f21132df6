"""Works out the numbers that a browser shows beside the items of a list."""

from lxml.html import HtmlElement

_ROMAN = [(100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv")]
_MAX_ROMAN = 399


def label_items(root: HtmlElement) -> None:
    """Give each item of a numbered list a `data-label`, such as "2.", unless it has one."""
    for ordered_list in root.iter("ol"):
        items = ordered_list.findall("li")
        step = -1 if "reversed" in ordered_list.attrib else 1
        number = _number(ordered_list.get("start", ""), default=1 if step == 1 else len(items))
        for item in items:
            number = _number(item.get("value", ""), default=number)
            if "data-label" not in item.attrib:
                item.set("data-label", f"{_written(number, ordered_list.get('type', '1'))}.")
            number += step


def _number(attribute: str, default: int) -> int:
    return int(attribute[:9]) if attribute.isdecimal() else default


def _written(number: int, list_type: str) -> str:
    """Write the number as HTML's `type` attribute asks: "1", "a", "A", "i" or "I"."""
    if list_type in ("a", "A") and 1 <= number <= 26:
        return chr(ord(list_type) + number - 1)
    if list_type in ("i", "I") and 1 <= number <= _MAX_ROMAN:
        return _roman(number).upper() if list_type == "I" else _roman(number)
    return str(number)


def _roman(number: int) -> str:
    letters = ""
    for value, numeral in [*_ROMAN, (1, "i")]:
        while number >= value:
            letters += numeral
            number -= value
    return letters
