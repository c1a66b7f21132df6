"""The answers that a model writes to many questions."""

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
    """Greedy, up to 50 tokens. Only the plain style has a primer."""
    decoding = Decoding(prompt=style)
    before: dict[str, Any] = {"system": system, "primer": primer, "earlier": earlier}

    def write(chunk: Sequence[Question]) -> list[Written]:
        from itiviz.models.causal.batched import answer_all

        model = pool.causal(steering.model)
        prompts = [model.prompt_ids(q.text, style, **before) for q in chunk]
        answers = answer_all(model, prompts, decoding, steering.intervention())
        return [Written(answer.text, repetition(answer.ids) > LOOPING) for answer in answers]

    found = measured_each(
        steering,
        ("written", style, writing_prompt("", **before), decoding.max_tokens),
        questions,
        write,
        lambda done: progress("Writing answers", done, len(questions)),
    )
    return [Written(*answer) for answer in found]
