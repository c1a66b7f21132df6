"""The answer to a checked question."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from itiviz.assumptions import prompts
from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.evidence.sentences import split_sentences
from itiviz.models.formats import Decoding

if TYPE_CHECKING:
    from itiviz.models.causal import CausalModel

_DECODING = Decoding(max_tokens=70)
_NOTE_CHARACTERS = 300


def correction(breakdown: Breakdown) -> str:
    """Names the false assumptions and quotes the evidence. No model writes it, so none invents."""
    false = [assumption for assumption in breakdown.assumptions if assumption.verdict == "false"]
    if false[0].text == breakdown.question:
        return f"The evidence contradicts something that the question assumes. {_reason(false[0])}"
    named = " ".join(f"“{assumption.text}”" for assumption in false)
    count = "a false assumption" if len(false) == 1 else "false assumptions"
    reasons = " ".join(dict.fromkeys(map(_reason, false)))
    return f"The question rests on {count}: {named} {reasons}"


def yes_or_no(point: Assumption) -> str:
    """The answer to a yes/no question whose point the evidence settles."""
    reading = "supports" if point.verdict == "true" else "contradicts"
    return f"The evidence {reading} “{point.text}” {_reason(point)}"


def _reason(assumption: Assumption) -> str:
    quote = assumption.evidence[0]
    return f"According to {quote.source}: “{quote.text}”"


def normal_answer(model: "CausalModel", question: str, notes: Sequence[str]) -> Iterator[str]:
    """The model's answer so far. A last sentence that the token limit cut short is dropped."""
    from itiviz.models.decoding import generate

    listed = "\n".join(f"- {note[:_NOTE_CHARACTERS]}" for note in notes)
    prompt = prompts.GROUNDED_ANSWER.format(notes=listed, question=question) if notes else question
    for (answer,) in generate(model, prompt, _DECODING):
        yield answer.text
    if not answer.ended:
        yield " ".join(split_sentences(answer.text)[:-1]) or answer.text
