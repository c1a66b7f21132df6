"""Decomposing by a prompt, which suits a large model. A small one answers the question instead."""

import re
from collections.abc import Iterator

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.decomposing.marks import is_spelled_out
from itiviz.assumptions.decomposing.notation import Line
from itiviz.models.clients.calls import Caller

PIECE_CHARACTERS = 1_000
_YES_NO = re.compile(
    r"(?:^|[.!?]\s)(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)"
    r"(?:n?['’]t)? (?!you (?:know|tell|explain)\b)",
    re.IGNORECASE,
)


def lines(caller: Caller, model: str, question: str) -> Iterator[Line]:
    written = caller.written(model, prompts.decomposition(question))
    listed = dict(replies.items(written))
    if _YES_NO.search(question) and (asked := statement(caller, model, question)) != question:
        listed.pop(asked, None)
        yield Line("asked", asked)
    for text, is_implicit in listed.items():
        is_explicit = is_spelled_out(text, question) if is_implicit is None else not is_implicit
        yield Line("explicit" if is_explicit else "implicit", text)
    if written.cut:
        yield Line("unread", question)


def statement(caller: Caller, model: str, question: str) -> str:
    found = replies.items(caller.written(model, prompts.statement(question)))
    return found[0].text.removeprefix("Statement: ") if found else question


def claims(caller: Caller, model: str, question: str, reply: str) -> list[str]:
    written = caller.written(model, prompts.claims(question, reply))
    return [item.text for item in replies.items(written)]
