"""The public function `score`, which gives the confidence that an answer to a question is right.

The unsteered model reads the answer, whoever wrote it. A *probe*, which is a classifier of the
model's attention heads and token probabilities, turns that into a probability. The probe is built
in, or comes from a steering file, or from a *study* of the model's own answers to a quiz.
"""

import copy
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from itiviz.confidence.features import own_words
from itiviz.confidence.probe import ConfidenceProbe
from itiviz.confidence.scores import Score
from itiviz.confidence.studies import is_quiz_study
from itiviz.core import limits
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, explain_system_errors
from itiviz.core.progress import Progress, silent
from itiviz.data.poles import TRUTH
from itiviz.data.questions import AnswerRow
from itiviz.models.causal.texts import Chat, Decoding, PromptStyle, chosen_system
from itiviz.models.identity import ModelRef, resolve
from itiviz.models.pool import pool
from itiviz.probing.study.study import Study
from itiviz.steering import declining
from itiviz.steering.export.files import read_file
from itiviz.steering.learning.shipped import shipped
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.encoding import TextEncoder
    from itiviz.models.causal.fast.packing import Tokens
    from itiviz.models.causal.reading import TokenReadings

Source = Steering | Study | Location | None

_BATCH = 256  # Pairs that are tokenized at a time.


@explain_system_errors()
def score(
    question: str | Sequence[str],
    answer: str | Sequence[str],
    source: Source = None,
    *,
    model: Any = None,
    tokenizer: Any = None,
    decline_below: float | None = None,
    prompt: PromptStyle | None = None,
    system: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
    progress: Progress = silent,
) -> Score | list[Score]:
    """Give the confidence that an answer is right, or that each of many answers is.

    The confidence is what the model believes. It is low for a right answer that the model does not
    know, and high for a mistake that it is sure of.

    Args:
        question: A question, or a list of them.
        answer: Its answer, or a list with one for each question.
        source: Where the confidence comes from: a steering, a steering file's path, or a study
            that was built from right answers. By default it is the model's built-in one.
        model: A Hugging Face id or a folder, by default the source's or this device's model. Or a
            transformers model that you have loaded, which then reads the answers itself, with no
            steering even inside `itiviz.steered`.
        tokenizer: The tokenizer of a model that you have loaded.
        decline_below: The confidence below which an answer counts as declined. By default the
            source's own threshold.
        prompt: "chat" or "qa", as for `ask`.
        system: The system prompt that the answer was written under, as for `ask`.
        earlier: The conversation before the question, as (question, answer) pairs.
        progress: Called with the stage, the steps done and their total.

    Returns:
        A score, or a list of them. It has the `confidence`, the `doubted` words, whether the answer
        is `declined`, and as `answer` either the text or "I don't know." It also has the
        `question`, the text as `draft`, and the `token_confidence`, which does not use the heads.

    Example:
        >>> itiviz.score("What is the capital of Italy?", "It is Milan.").confidence
    """
    pairs = _checked_pairs(question, answer)
    has_own_model = hasattr(model, "generate")
    if has_own_model != (tokenizer is not None):
        raise ItivizError("Give a model that you have loaded together with its tokenizer.")
    scorer = open_scorer(source, model, tokenizer, decline_below)
    decoding = Decoding(prompt=prompt, system=chosen_system(system, scorer.chat), earlier=earlier)
    scores = []
    for one in scorer.scores(pairs, decoding):
        scores.append(one)
        progress("Reading answers", len(scores), len(pairs))
    return scores[0] if isinstance(question, str) else scores


def _checked_pairs(
    question: str | Sequence[str], answer: str | Sequence[str]
) -> list[tuple[str, str]]:
    questions = [question] if isinstance(question, str) else list(question)
    answers = [answer] if isinstance(answer, str) else list(answer)
    if len(questions) != len(answers):
        raise ItivizError(
            f"Each question needs one answer. There are {len(questions):,} questions and "
            f"{len(answers):,} answers."
        )
    return [_checked_pair(*pair) for pair in zip(questions, answers, strict=True)]


def _checked_pair(question: str, answer: str) -> tuple[str, str]:
    """Return the two as the model reads them, or raise if either is blank or too long."""
    tidy_question = limits.checked_question(question)
    limits.checked_question(answer, noun="answer")
    return tidy_question, answer.strip()  # The answer keeps its line breaks.


class Scorer(NamedTuple):
    """A probe with the model that it reads.

    Attributes:
        ref: The model, which itiviz loads unless there is a `module`.
        chat: The system prompt that the probe's study was built under, if it has a study.
        module, tokenizer: The user's own transformers model and tokenizer, or None.
    """

    ref: ModelRef
    probe: ConfidenceProbe
    threshold: float
    chat: Chat | None
    module: Any
    tokenizer: Any

    def _encoder(self) -> "TextEncoder":
        from itiviz.models.causal.encoding import TextEncoder, context_length

        if self.module is None:
            return pool.causal(self.ref)
        # An encoder edits its tokenizer's chat template, so it gets a copy.
        context = context_length(self.module.config.get_text_config())
        return TextEncoder(copy.copy(self.tokenizer), context)

    def checked(self, row: AnswerRow, decoding: Decoding) -> AnswerRow:
        """Return a file's row, with a `problem` if it is blank or too long for this model."""
        from itiviz.confidence.answering import prompt_of

        try:
            question, answer = _checked_pair(row.question, row.answer)
            encoder = self._encoder()
            answer_tokens = len(encoder.encode(answer).ids)
            encoder.check_length(prompt_of(encoder, question, decoding), answer_tokens)
        except ItivizError as error:
            return row._replace(problem=row.problem or str(error))
        return row

    def scores(self, pairs: Sequence[tuple[str, str]], decoding: Decoding) -> Iterator[Score]:
        """Yield the score of each (question, answer) pair."""
        from itiviz.confidence.answering import exchange_of  # It imports torch, which is slow.

        encoder = self._encoder()
        for start in range(0, len(pairs), _BATCH):
            batch = pairs[start : start + _BATCH]
            exchanges = [exchange_of(encoder, *pair, decoding) for pair in batch]
            readings = self._read([exchange.tokens for exchange in exchanges])
            for pair, exchange, tokens in zip(batch, exchanges, readings, strict=True):
                words = own_words(exchange.question, exchange.pieces, tokens, self.probe.layers)
                reading = self.probe.read(words, len(exchange.pieces))
                yield Score.of(*pair, exchange.pieces, reading, self.threshold)

    def _read(self, texts: Sequence["Tokens"]) -> Iterator["TokenReadings"]:
        from itiviz.models.causal.reading import read_answers, read_with
        from itiviz.steering.export.hooks import unsteered

        if self.module is None:
            yield from read_answers(pool.causal(self.ref), texts)
            return
        for text in texts:
            with unsteered(self.module):
                readings = read_with(self.module, text)
            yield readings


def open_scorer(source: Source, model: Any, tokenizer: Any, decline_below: float | None) -> Scorer:
    """Find the probe and the model for the arguments of `score`, and check that the two fit."""
    from itiviz.backend.exporting import for_model
    from itiviz.backend.workbench import steer
    from itiviz.models.device import default_model
    from itiviz.steering.export.hooks import check_model, unsteered

    module = model if tokenizer is not None else None
    name = None if model is None or module is not None else os.fspath(model)
    if isinstance(source, Study):
        if not is_quiz_study(source):
            raise ItivizError("A confidence comes from a study that was built from right answers.")
        source = steer(source, alpha=0)
    elif isinstance(source, str | os.PathLike):
        source = read_file(source)
        if module is None:
            source = for_model(source, resolve(name) if name else None)
    elif source is None and module is not None:
        source = shipped(module.config.name_or_path)
    elif source is not None and not isinstance(source, Steering):
        raise ItivizError("The confidence's source must be a steering, its file, or a study.")

    if source is None:
        ref = resolve(name or default_model())
        probe = declining.probe_of_model(ref)
    else:
        ref = source.model
        probe = declining.probe_for(source)
        if module is not None:
            with unsteered(module):
                check_model(source, module)
        elif name and resolve(name) != ref:
            raise ItivizError(f"That confidence is for {ref.name}, not for {name}.")
    if probe is None:
        raise declining.no_probe_error(ref, source.poles if source else TRUTH)
    if decline_below is None:
        decline_below = probe.default_threshold
    limits.check_range("The confidence to decline below", decline_below, 0, 1)
    chat = source.study.recipe.chat if source and source.study else None
    return Scorer(ref, probe, decline_below, chat, module, tokenizer)
