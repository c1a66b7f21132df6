"""Reads a question and its answer from cells that may hold a chat instead of plain text.

A chat is OpenAI's messages (`role` and `content`), ShareGPT's (`from` and `value`), either of those
printed as text, or a transcript with "Human:" and "Assistant:" before its turns. A `Record` is one
row of a user's file, and its `place` locates it in error messages.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from itiviz.core.errors import ItivizError
from itiviz.data.files.cells import Record, tidy

_MESSAGE_KEYS = (("role", "content"), ("from", "value"))
_ASSISTANT_ROLES = ("assistant", "gpt", "model", "bot")
_SYSTEM_ROLES = ("system", "developer")
# The start of messages that were printed as text, such as `[{"role":` or `{'messages':`.
_PRINTED_CHAT = re.compile(r"""\s*\[?\s*\{\s*['"](?:role|content|from|value|messages)['"]\s*:""")
# "Human: " or "Assistant: ", at the start of the text or after a blank line.
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ")
_PARSING_ERRORS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


class Message(NamedTuple):
    """`speaker` is "User" or "Assistant"."""

    speaker: str
    text: str


def is_chat(value: object) -> bool:
    """Whether the value is a message, or a list that starts with one."""
    first = value[0] if isinstance(value, list) and value else value
    return _role_and_content(first) is not None


def exchanges(record: Record, question_column: str, answer_column: str) -> list[tuple[str, str]]:
    """A record's (question, answer) pairs: one for each answer that its answer cell lists.

    Either cell may be text or a chat. A blank answer cell gives one pair, with an empty answer.
    """
    if _messages(record, answer_column) is not None:
        return [_exchange(record, question_column, answer_column)]
    # The answer cell may be a list, which `_exchange` refuses, so the question is read without it.
    unanswered = Record(record.place, {**record.cells, answer_column: ""})
    question, _ = _exchange(unanswered, question_column, answer_column)
    answers = record.answers(answer_column) or [""]
    return [(question, answer) for answer in answers]


def _exchange(record: Record, question_column: str, answer_column: str) -> tuple[str, str]:
    """One question and its answer. A chat in the answer cell may hold both.

    The answer is the chat's last message. Several messages before it become one question, in
    which each is marked with its speaker.
    """
    prompt = _messages(record, question_column)
    answer_chat = _messages(record, answer_column)
    answer = ""
    if answer_chat is None:
        answer = record.text(answer_column)
    elif answer_chat and answer_chat[-1].speaker == "Assistant":
        answer = answer_chat.pop().text
    # What is left of the answer's chat is the question, unless the question cell's chat is longer.
    if answer_chat and (prompt is None or len(answer_chat) >= len(prompt)):
        prompt = answer_chat

    if prompt is None:
        return record.required(question_column), answer
    if not prompt:
        raise ItivizError(f"{record.place}: the chat has no question.")
    if len(prompt) == 1:
        return prompt[0].text, answer
    return " ".join(f"{message.speaker}: {message.text}" for message in prompt), answer


def _messages(record: Record, column: str) -> list[Message] | None:
    """The cell's messages without any system prompt, or None if the cell is no chat."""
    value = record.cells.get(column)
    if isinstance(value, str) and _PRINTED_CHAT.match(value):
        value = _parse_printed(record.text(column))
    if isinstance(value, dict) and "messages" in value:
        value = value["messages"]
    if is_chat(value):
        items = value if isinstance(value, list) else [value]
        messages = [_message(item, record.place) for item in items]
        return [message for message in messages if message]
    if isinstance(value, str) and value.lstrip().startswith("Human: "):
        record.text(column)  # This refuses a cell that is too long.
        return _transcript(value)
    return None


def _transcript(text: str) -> list[Message] | None:
    """The messages of a Human/Assistant transcript, or None if there is only one."""
    # The split gives an empty text, and then a speaker, their text, the next speaker, and so on.
    parts = _SPEAKER.split(text)[1:]
    messages = [
        Message(_speaker(role.lower()), tidy(content))
        for role, content in zip(parts[::2], parts[1::2], strict=True)
    ]
    return messages if len(messages) > 1 else None


def _parse_printed(text: str) -> object:
    """Parse messages that were printed as JSON or by Python. None if neither works."""
    with suppress(*_PARSING_ERRORS):
        return json.loads(text)
    with suppress(*_PARSING_ERRORS):
        return ast.literal_eval(text.replace("} {", "}, {"))  # NumPy leaves out the commas.
    return None


def _role_and_content(item: object) -> tuple[Any, Any] | None:
    if isinstance(item, dict):
        for role_key, content_key in _MESSAGE_KEYS:
            if role_key in item and content_key in item:
                return item[role_key], item[content_key]
    return None


def _message(item: object, place: str) -> Message | None:
    """One item of a chat, or None if it is empty or a system prompt."""
    role_and_content = _role_and_content(item)
    if role_and_content is None:
        raise ItivizError(f"{place}: each message needs a role and its content.")
    role, content = role_and_content
    if isinstance(content, list):  # Its parts, of which some may be images.
        texts = [part.get("text") if isinstance(part, dict) else part for part in content]
        content = " ".join(tidy(text) for text in texts)
    text = Record(place, {"content": content}).text("content")  # Tidied and checked, like a cell.
    role = tidy(role).lower()
    if not text or role in _SYSTEM_ROLES:
        return None
    return Message(_speaker(role), text)


def _speaker(role: str) -> str:
    return "Assistant" if role in _ASSISTANT_ROLES else "User"
