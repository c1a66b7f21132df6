"""Having a steered model write an answer to each of many questions, for a judge to grade."""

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

    `style` is "chat" or "qa". `primer` puts six example answers first, in the "qa" style only.
    `system` and the `earlier` turns stand before every question.
    """
    decoding = Decoding(prompt=style)
    context: dict[str, Any] = {"system": system, "primer": primer, "earlier": earlier}

    def write(chunk: Sequence[Question]) -> list[Written]:
        from itiviz.models.causal.batched import answer_all

        model = pool.causal(steering.model)
        prompts = [model.prompt_ids(question.text, style, **context) for question in chunk]
        answers = answer_all(model, prompts, decoding, steering.intervention())
        return [Written(answer.text, repetition(answer.ids) > LOOPING) for answer in answers]

    def report(done: int) -> None:
        progress("Writing answers", done, len(questions))

    what = "written", style, writing_prompt("", **context), decoding.max_tokens
    answers = measured_each(steering, what, questions, write, report)
    return [Written(text, loops) for text, loops in answers]
