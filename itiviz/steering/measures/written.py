"""Having a steered model write an answer to each of many questions.

A steering adds vectors to some attention heads, to make the model more truthful. Elsewhere, another
model grades these answers as true and as informative.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from itiviz.core.progress import Progress
from itiviz.models.causal.texts import Decoding, PromptStyle, Turns, writing_prompt
from itiviz.models.pool import pool
from itiviz.steering.answers import LOOPING
from itiviz.steering.measures.measurements import measured_each
from itiviz.steering.measures.metrics import repetition
from itiviz.steering.measures.questions import Question
from itiviz.steering.shifts import Steering


class Written(NamedTuple):
    """An answer, and whether it repeats itself."""

    text: str
    loops: bool


def written_answers(
    steering: Steering,
    questions: Sequence[Question],
    progress: Progress,
    *,
    style: PromptStyle,
    primer: bool,
    system: str = "",
    earlier: Turns = (),
) -> list[Written]:
    """Return each question's greedy answer of up to 50 tokens, from the cache where possible.

    `style` is "chat" for the model's chat template, or "qa" for plain "Question: … Answer:" text
    after two examples. `primer` makes those six examples. The system prompt `system` and the
    `earlier` turns of a conversation stand before every question.
    """
    decoding = Decoding(prompt=style)  # Its defaults are greedy decoding and 50 tokens.
    context: dict[str, Any] = {"system": system, "primer": primer, "earlier": earlier}
    # A gate decides whether an answer in a chat opens by objecting to its question.
    gate = steering.active_gate if style == "chat" else None

    def write(chunk: Sequence[Question]) -> list[Written]:
        from itiviz.confidence.answering import first_tokens
        from itiviz.models.causal.batched import answer_all

        model = pool.causal(steering.model)
        prompts = [model.prompt_ids(question.text, style, **context) for question in chunk]
        openings = first_tokens(model, prompts, gate)
        answers = answer_all(model, prompts, decoding, steering.intervention(), openings)
        # An answer loops if more than the share `LOOPING` of its token trigrams are repeats.
        return [Written(answer.text, repetition(answer.ids) > LOOPING) for answer in answers]

    def report(done: int) -> None:
        progress("Writing answers", done, len(questions))

    # The prompt for an empty question stands for all the text that surrounds each real one.
    cache_key: tuple[object, ...]
    cache_key = ("written", style, writing_prompt("", **context), decoding.max_tokens)
    if gate:
        cache_key += (gate.key,)
    answers = measured_each(steering, cache_key, questions, write, report)
    # The cache stores JSON, so an answer may come back as a plain list.
    return [Written(text, loops) for text, loops in answers]
