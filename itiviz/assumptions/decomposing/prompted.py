"""Listing a question's assumptions, or a reply's claims, by prompting a language model.

This suits a large model. A small one tends to answer the question instead, which erases the false
assumption. In each function, `caller` runs the language model called `model` and caches the call.

A `Line` is a statement with its role. An "explicit" assumption is stated in the question, and an
"implicit" one goes unsaid. "asked" is what a yes/no question asks, and "unread" marks text whose
assumptions may be missing.
"""

import re
from collections.abc import Iterator

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.decomposing.notation import Line
from itiviz.assumptions.decomposing.overlap import is_spelled_out
from itiviz.models.clients.calls import Caller

PIECE_CHARACTERS = 1_000  # How much of a reply the model is given at once, to list its claims.
# A sentence that opens with an auxiliary verb: "Is it…", "Doesn't she…". A polite opening such as
# "Can you tell…" or "Do you know…" does not count.
_YES_NO = re.compile(
    r"(?:^|[.!?]\s)(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)"
    r"(?:n?['’]t)? (?!you (?:know|tell|explain)\b)",
    re.IGNORECASE,
)


def decompose(caller: Caller, model: str, question: str) -> Iterator[Line]:
    """Yield what a yes/no question asks, if it is one, and then each assumption."""
    output = caller.written(model, prompts.decomposition(question))
    implicit_by_text = {item.text: item.implicit for item in replies.parse_list(output)}

    if _YES_NO.search(question):
        asked = statement(caller, model, question)
        if asked != question:
            implicit_by_text.pop(asked, None)  # What is asked is not assumed.
            yield Line("asked", asked)

    for text, is_implicit in implicit_by_text.items():
        if is_implicit is None:  # The model did not label it.
            is_implicit = not is_spelled_out(text, question)
        yield Line("implicit" if is_implicit else "explicit", text)

    if output.cut:  # The model ran out of tokens, so some assumptions may be missing.
        yield Line("unread", question)


def statement(caller: Caller, model: str, question: str) -> str:
    """Rewrite the question as a statement. If the model writes none, return the question."""
    items = replies.parse_list(caller.written(model, prompts.statement(question)))
    return items[0].text.removeprefix("Statement: ") if items else question


def claims(caller: Caller, model: str, question: str, reply: str) -> list[str]:
    """List the claims of a reply to the question."""
    output = caller.written(model, prompts.claims(question, reply))
    return [item.text for item in replies.parse_list(output)]
