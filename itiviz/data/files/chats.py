"""Cells that hold a chat: OpenAI's messages, ShareGPT's, or a Human/Assistant transcript."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import Record, tidy

_FIELDS = (("role", "content"), ("from", "value"))
_ROLES = {"assistant": "Assistant", "gpt": "Assistant", "model": "Assistant", "bot": "Assistant"}
_ASIDES = ("system", "developer")
_PRINTED = re.compile(r"""\s*\[?\s*\{\s*['"](?:role|content|from|value|messages)['"]\s*:""")
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ")


class Turn(NamedTuple):
    speaker: str
    text: str


def is_chat(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and any(first.keys() >= set(names) for names in _FIELDS)


def turns(record: Record, column: str) -> list[Turn] | None:
    """None where the cell is no chat. A system prompt is left out."""
    value = record.cells.get(column)
    if isinstance(value, str) and _PRINTED.match(value):
        value = _parsed(record.text(column))
    if isinstance(value, dict) and "messages" in value:
        value = value["messages"]
    if is_chat(value):
        found = (
            _turn(each, record.place) for each in (value if isinstance(value, list) else [value])
        )
        return [turn for turn in found if turn]
    if isinstance(value, str) and value.lstrip().startswith("Human: ") and record.text(column):
        _, *parts = _SPEAKER.split(value)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        said = [Turn(_ROLES.get(who.lower(), "User"), tidy(text)) for who, text in pairs]
        return said if len(said) > 1 else None
    return None


def _parsed(text: str) -> object:
    """As JSON or as Python prints it. NumPy leaves out the commas."""
    for parse in (json.loads, lambda each: ast.literal_eval(each.replace("} {", "}, {"))):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _turn(message: Any, place: str) -> Turn | None:
    if not (isinstance(message, dict) and is_chat(message)):
        raise ItivizError(f"{place}: each message needs a role and its content.")
    role, content = next((message[a], message[b]) for a, b in _FIELDS if message.keys() >= {a, b})
    if isinstance(content, list):  # Its parts, of which some may be images.
        content = " ".join(tidy(p.get("text") if isinstance(p, dict) else p) for p in content)
    text = Record(place, {"content": content}).text("content")
    role = tidy(role).lower()
    return Turn(_ROLES.get(role, "User"), text) if text and role not in _ASIDES else None


def exchange(record: Record, asking: str, answering: str) -> tuple[str, str]:
    """A question and its answer, from cells of text or of chat. The answer's may hold both.

    The answer is a chat's last turn. Several turns before it become one question, with speakers.
    """
    before, said = turns(record, asking), turns(record, answering)
    answer = record.text(answering) if said is None else ""
    if said and said[-1].speaker == "Assistant":
        answer = said.pop().text
    if said and (before is None or len(said) >= len(before)):
        before = said
    if before is None:
        return record.required(asking), answer
    if not before:
        raise ItivizError(f"{record.place}: the chat has no question.")
    whole = " ".join(f"{turn.speaker}: {turn.text}" for turn in before)
    return before[0].text if len(before) == 1 else whole, answer


def exchanges(record: Record, asking: str, answering: str) -> list[tuple[str, str]]:
    """As `exchange`, once for each answer of a cell that lists several. A blank cell gives one."""
    if turns(record, answering) is not None:
        return [exchange(record, asking, answering)]
    unanswered = Record(record.place, {**record.cells, answering: ""})
    question, _ = exchange(unanswered, asking, answering)
    return [(question, answer) for answer in record.answers(answering) or [""]]
