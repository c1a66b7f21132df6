"""The built-in decomposer, which lists a question's assumptions with a small fine-tuned model.

The model is the default language model with a LoRA adapter. It writes one statement a line, in the
format of `notation.py`. It makes mistakes, so `decompose` wraps it in these steps:

1. Read the message in pieces that are as long as the training examples.
2. Filter each line. One that brings in new names or numbers is rejected.
3. Read again, alone, each line that may join two facts.
4. If an implicit assumption is wanted and there is none, make the model write one.
5. Report what was rejected or left unread, so that the question cannot pass as fully checked.

A `Line` is a statement with its role. An "explicit" assumption is stated in the question, an
"implicit" one goes unsaid, and "whole" is all that the question claims, in one line. Words are
compared by their lemmas (dictionary forms). `caller` runs the model and caches the calls.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from itiviz.assumptions.decomposing import notation
from itiviz.assumptions.decomposing.notation import Line
from itiviz.assumptions.decomposing.overlap import (
    is_repeat,
    lemmas,
    new_lemmas,
    new_names_and_numbers,
)
from itiviz.core import settings
from itiviz.data.structure.units import pieces
from itiviz.models.clients.calls import Caller

PIECE_CHARACTERS = 320  # About as many as a training example has.
_MAX_NEW_TOKENS = 200
_BATCH_SIZE = 12

# A line may join two facts if it has one of these words, and enough content words.
_JOINED = re.compile(
    r"\s(?:and|when|while|after|before|that|which|who|since|because|he|she|they)\s"
)
_MIN_JOINED_LEMMAS = 4
_MAX_LINES_SPLIT_AGAIN = 3
_OWN_STORY = ("I ", "My ")  # No source can check a line that starts with one of these.


def decompose(caller: Caller, question: str, *, force_implicit: bool) -> Iterator[Line]:
    """Yield each accepted line as soon as it is written, and then the rejected and unread ones."""
    accepted: list[Line] = []
    dropped: list[Line] = []

    def accept(lines: Iterable[Line]) -> Iterator[Line]:
        for line in lines:
            if line.role == "unread":
                dropped.append(line)
            elif passes_filter(line, question, accepted):
                accepted.append(line)
                yield line
            elif line.role != "implicit":
                dropped.append(Line("rejected", line.text))

    for piece in pieces(question, PIECE_CHARACTERS):
        prompt = notation.prompt(piece)
        yield from accept(_generate(caller, prompt, unread_if_cut=piece))
    # The passes below only look for extra lines, so what they drop is not reported.
    dropped_at_first = list(dropped)

    for clause in _joined_facts(accepted):
        # The model reads questions, so the clause is put as a question that assumes it.
        lines = _generate(caller, notation.prompt(f"How come {clause}?"))
        yield from accept(line for line in lines if line.role == "explicit")

    if force_implicit and all(line.role != "implicit" for line in accepted):
        # Make the model continue from the last piece's prompt, the lines so far and a "~", which is
        # the mark that opens an implicit line.
        so_far = notation.format_lines([line for line in accepted if line.role != "whole"])
        lines = _generate(caller, prompt, prefill=so_far + "~")
        yield from accept(line for line in lines if line.role == "implicit")

    for line in dropped_at_first:
        if not any(is_repeat(line.text, other.text) for other in accepted):
            yield line


def decompose_ahead(caller: Caller, questions: Sequence[str]) -> None:
    """Read many questions in batches, which is faster. `decompose` then finds the lines cached."""
    parts = [piece for question in questions for piece in pieces(question, PIECE_CHARACTERS)]
    prompts = sorted(map(notation.prompt, parts), key=len)  # Like lengths need little padding.
    for start in range(0, len(prompts), _BATCH_SIZE):
        batch = prompts[start : start + _BATCH_SIZE]
        caller.cache_adapted(settings.CPU_MODEL, notation.ADAPTER, batch, _MAX_NEW_TOKENS)


def claims(caller: Caller, question: str, piece: str) -> list[str]:
    """List the claims in one piece of a reply to the question."""
    # Of a long question, only the end is shown to the model.
    prompt = notation.prompt(question[-PIECE_CHARACTERS:], piece)
    source = f"{question} {piece}"
    return [
        line.text
        for line in _generate(caller, prompt)
        if line.role == "explicit" and passes_filter(line, source, earlier=[])
    ]


def passes_filter(line: Line, source: str, earlier: list[Line]) -> bool:
    """Whether a line keeps to the text that it was drawn from, and repeats no earlier line."""
    line_lemmas = lemmas(line.text)
    if not line_lemmas:
        return False
    if new_names_and_numbers(line.text, source):  # The model is answering, not listing.
        return False
    if line.text.startswith(_OWN_STORY):
        return False
    if any(line_lemmas == lemmas(other.text) for other in earlier):
        return False
    if line.role == "implicit":  # It goes unsaid, but must share a word with the source.
        return len(new_lemmas(line.text, source)) < len(line_lemmas)
    return True


def _joined_facts(lines: list[Line]) -> list[str]:
    """Find lines that may hold two facts. Shown one alone, the model often separates them."""
    texts = [line.text.rstrip(".") for line in lines if line.role == "explicit"]
    joined = [
        text for text in texts if _JOINED.search(text) and len(lemmas(text)) >= _MIN_JOINED_LEMMAS
    ]
    return joined[:_MAX_LINES_SPLIT_AGAIN]


def _generate(
    caller: Caller, prompt: str, *, prefill: str = "", unread_if_cut: str = ""
) -> Iterator[Line]:
    """Run the model, and yield each line once it has ended.

    `prefill` is taken as the start of the model's output. If the model runs out of tokens,
    `unread_if_cut` is yielded last, as an unread line.
    """
    text = prompt + prefill
    yielded = 0
    # Each output is all the text so far. CPU_MODEL is the adapter's base model, on any device.
    for output in caller.adapted(settings.CPU_MODEL, notation.ADAPTER, text, _MAX_NEW_TOKENS):
        lines = notation.parse_lines(prefill + output.text)
        yield from lines[yielded:]
        yielded = len(lines)
    if unread_if_cut and output.cut:
        yield Line("unread", unread_if_cut)
