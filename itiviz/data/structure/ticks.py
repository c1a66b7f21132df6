"""Puts ticks, crosses and tick boxes into words, since the models overlook the symbols.

Each format's reader writes a box as TICKED or UNTICKED. `worded` then turns "☐ A hot tub" into
"A hot tub: No". It does the same for a cross that is the bullet of a list item.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from itiviz.data.structure.blocks import Block

TICKED = "☑"
UNTICKED = "☐"
_CROSSED = "☒"  # Word ticks a box in this way, but people also use it for "no".

_BOX = re.compile(f"([{TICKED}{UNTICKED}{_CROSSED}])\ufe0f?")
_ANSWERS = dict.fromkeys("✓✔✅", "Yes") | dict.fromkeys("✗✘✕❌×", "No")
BULLET = re.compile(r"([✓✔✅✗✘✕❌])\ufe0f?\s*(\w.*)")
"""A tick or a cross, and the words that it stands before."""

# After these words, an added "No" would be a double negative.
_GIVES_OWN_ANSWER = re.compile(
    r"^(?:no|avoid|myth|fact)\b|\b(?:not|never|cannot)\b|n['’]t\b", re.IGNORECASE
)
# These fonts draw a tick or a box where other fonts have a letter.
_DINGBATS = {
    "wingdings": str.maketrans("üûþýx¨opqr", "✓✗☑☒☒☐☐☐☐☐"),
    "wingdings 2": str.maketrans("POÐRQST£*", "✓✗✗☑☒☒☒☐☐"),
    "webdings": str.maketrans("arc", "✓✗☐"),
    "marlett": str.maketrans("abr", "✓✓✗"),
}
# Office also stores those fonts' characters at U+F000 and above.
_FROM_PRIVATE_USE = {0xF000 + code: code for code in range(0x20, 0x100)}


def box(is_ticked: bool) -> str:
    return TICKED if is_ticked else UNTICKED


def is_mark(text: str) -> bool:
    """Whether the text is only a tick, a cross or a box."""
    return bool(_BOX.fullmatch(text)) or yes_or_no(text) != text


def yes_or_no(text: str) -> str:
    """Return "Yes" for a lone tick, "No" for a lone cross, and any other text as it is."""
    return _ANSWERS.get(text.rstrip("\ufe0f"), text)


def as_drawn(text: str, font: str | None) -> str:
    """Return the ticks and boxes that a symbol font shows for the text. Other fonts change none."""
    table = _DINGBATS.get((font or "").lower())
    if table is None or len(text.strip()) > 1:
        return text
    return text.translate(_FROM_PRIVATE_USE).translate(table)


def of_bullet(character: str, font: str | None = None) -> str:
    """Return the tick, cross or box that a list's bullet shows, or "" if it is only an ornament."""
    if character.translate(_FROM_PRIVATE_USE) in ("o", "p", "q"):  # Office's hollow bullets.
        return ""
    drawn = as_drawn(character, font)
    if drawn == _CROSSED or yes_or_no(drawn) == "No":
        return "✗"
    return drawn if is_mark(drawn) else ""


def worded(blocks: Iterable[Block]) -> Iterator[Block]:
    """Put each box into words. What a box means depends on the others in its section."""
    for section in _sections(blocks):
        boxes = {found for block in section for found in _BOX.findall(block.text)}
        answers = {TICKED: "Yes", _CROSSED: "Yes", UNTICKED: "No"}
        if boxes == {UNTICKED}:  # A checklist or a blank form, which denies nothing.
            answers[UNTICKED] = "not ticked"
        if boxes == {TICKED, _CROSSED}:
            answers[_CROSSED] = "No"
        bullets = [BULLET.fullmatch(block.text) for block in section]
        has_crosses = any(bullet and _ANSWERS[bullet[1]] == "No" for bullet in bullets)
        for block, bullet in zip(section, bullets, strict=True):
            if boxes and _BOX.search(block.text):
                yield replace(block, text=_with_answers(block.text, answers))
            elif bullet and block.kind in ("text", "item"):
                mark, text = bullet.groups()
                # Where nothing is crossed, ticks are ornaments, which even a list of bans can have.
                if has_crosses and not _GIVES_OWN_ANSWER.search(text):
                    text = _statement(text, _ANSWERS[mark])
                yield replace(block, text=text)
            else:
                yield block


def _sections(blocks: Iterable[Block]) -> list[list[Block]]:
    sections: list[list[Block]] = [[]]
    for block in blocks:
        if block.kind == "heading":
            sections.append([])
        sections[-1].append(block)
    return sections


def _with_answers(text: str, answers: dict[str, str]) -> str:
    """Pair each box with its label, which follows it unless the text ends with a box."""
    parts = [part.strip(" ,;/") for part in _BOX.split(text)]
    boxes = parts[1::2]
    if parts[-1] in ("", "."):
        question, _, first_label = parts[0].rpartition(": ")
        question = f"{question}:" if question else ""
        labels = [first_label, *parts[2:-1:2]]
        if "? " in first_label:
            question, _, labels[0] = first_label.rpartition("? ")
            question += "?"
    elif len(boxes) == 1 and parts[0] and not parts[0].endswith((":", "?")):
        return text  # The box is mentioned in a sentence.
    else:
        question = parts[0]
        labels = parts[2::2]

    choices = [(label, answers[found]) for label, found in zip(labels, boxes, strict=True)]
    chosen = [label for label, answer in choices if answer == "Yes"]
    if chosen and any(label.lower() in ("yes", "no") for label in labels):
        return f"{question} {', '.join(chosen)}".strip()
    statements = [_statement(label, answer) for label, answer in choices]
    return f"{question} {'; '.join(statements)}".strip()


def _statement(label: str, answer: str) -> str:
    label = label.rstrip(".:")
    if not label:
        return answer
    if answer == "not ticked":
        return f"{label} ({answer})"
    return f"{label}: {answer}"
