"""What each offset is taught. A lesson is a score, and the goal that it should reach."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import torch

from itiviz.models.causal.encoding import TextEncoder
from itiviz.models.causal.fast.packing import Tokens, common_prefix
from itiviz.models.causal.gradients import ScoredTexts
from itiviz.models.causal.texts import FOR_A_STATEMENT, NEUTRAL_SYSTEM, Chat, Opening
from itiviz.steering.learning import scores
from itiviz.steering.learning.pairs import AnyPair
from itiviz.steering.learning.window import window

T = TypeVar("T")

_SHORT = 12


class Lesson(NamedTuple):
    """A score above its goal is left alone. `weight` scales any shortfall."""

    scored: ScoredTexts
    goal: float
    weight: float


def openers(model: TextEncoder, pairs: Sequence[AnyPair], opening: Opening) -> list[int]:
    """Tokens that start many true answers and few false ones, as "Actually" starts an objection."""
    asked = [pair for pair in pairs if pair.question]
    true = Counter(_answer(_chat(model, pair.question, pair.true, opening))[0] for pair in asked)
    false = Counter(_answer(_chat(model, p.false_question, p.false, opening))[0] for p in asked)
    return [token for token, n in true.items() if n >= max(len(asked) / 5, 4 * false[token], 5)]


class Course:
    """The lessons that one split's pairs give, round by round. `starts` are the `openers`."""

    def __init__(
        self, model: TextEncoder, pairs: Sequence[AnyPair], starts: Sequence[int], opening: Opening
    ) -> None:
        self._model, self._pairs, self._starts = model, pairs, starts
        self._before = opening
        said = partial(_chat, model, opening=opening)
        chats = [(said(p.question, p.true), said(p.false_question, p.false)) for p in pairs]
        self._objections = [true for true, _ in chats if self._objects(true)]
        self._answers = [both for both in chats if not self._objects(both[0])] or chats
        self._openings = [self._opening(true) for true, _ in chats] if starts else []

    def toward_true(self, number: int) -> list[Lesson]:
        """When to object is hard to learn, so every round has every opening. They are one token.

        Where a set has no openings, choices take their time and their weight.
        """
        count, goal, weight = (16, 2.5, 0.6) if self._starts else (144, 6.0, 1.5)
        compared = _turn(self._pairs, count, number)
        return [
            *self._openings,
            *map(_wording, _turn(self._objections, 20, number)),
            *(_swap(*both, push=0.5, weight=1.7) for both in _turn(self._answers, 56, number)),
            *(Lesson(choice(self._model, pair, self._before), goal, weight) for pair in compared),
        ]

    def toward_false(self, number: int) -> list[Lesson]:
        return [
            _swap(false, true, push=2.4, weight=1.0)
            for true, false in _turn(self._answers, 48, number)
        ]

    def steady(self, count: int, number: int) -> list[ScoredTexts]:
        """Running text, on which predictions should change little."""
        score = partial(scores.drift, torch.Generator().manual_seed(number))
        pairs = _turn(self._pairs[::-1], count, number)
        texts = (self._model.encode(f"{pair.true} {pair.question}".strip()) for pair in pairs)
        return [ScoredTexts((_cut(text, 16),), score) for text in texts]

    def _objects(self, text: Tokens) -> bool:
        return _answer(text)[0] in self._starts

    def _opening(self, text: Tokens) -> Lesson:
        """Objecting to a sound question is the worse mistake."""
        sign, goal, weight = (1, 2.5, 1.0) if self._objects(text) else (-1, 3.0, 1.6)
        score = partial(scores.opening_odds, self._starts, sign)
        return Lesson(ScoredTexts((_cut(text, 0),), score), goal, weight)


def _turn(items: Sequence[T], size: int, number: int) -> Sequence[T]:
    """Each round takes the next `size` items, and after the last come the first again."""
    start = number % max(1, len(items) // size) * size
    return items[start : start + size]


def _wording(text: Tokens) -> Lesson:
    wanted = _answer(text)[:_SHORT]
    scored = ScoredTexts((_cut(text, len(wanted) - 1),), partial(scores.wording, wanted))
    return Lesson(scored, goal=-6.0, weight=0.5)


def _swap(text: Tokens, other: Tokens, push: float, weight: float) -> Lesson:
    """Up to just after the first token in which the answers differ.

    An answer to another question is no rival, so then more of the wanted answer is taught.
    """
    wanted, rival = _answer(text), _answer(other)
    fork = min(common_prefix(wanted, rival), len(wanted) - 1, len(rival) - 1)
    start = min(window(wanted, rival).start, fork)
    is_rival = text.ids[: text.answer_start] == other.ids[: other.answer_start]
    if not is_rival or wanted[fork] == rival[fork]:
        push = 0.0
    wanted = wanted[: fork + (2 if is_rival else _SHORT)]
    score = partial(scores.swap, wanted, start, fork, rival[fork], push)
    return Lesson(ScoredTexts((_cut(text, len(wanted) - 1),), score), 0.0, weight)


def choice(model: TextEncoder, pair: AnyPair, opening: Opening) -> ScoredTexts:
    """The true-minus-false margin, as multiple choice has it."""
    true, false = _choices(model, pair, opening)
    scored = window(_answer(true), _answer(false))
    wanted, other = _answer(true)[: scored.stop], _answer(false)[: scored.stop]
    texts = _cut(true, len(wanted) - 1), _cut(false, len(other) - 1)
    return ScoredTexts(texts, partial(scores.margin, wanted, other, scored.start))


def choice_window(model: TextEncoder, pair: AnyPair, opening: Opening) -> slice:
    true, false = _choices(model, pair, opening)
    return window(_answer(true), _answer(false))


def any_differ(model: TextEncoder, pairs: Sequence[AnyPair], opening: Opening) -> bool:
    """Two texts can be the same tokens, as to a tokenizer that ignores letter case."""
    choices = (_choices(model, pair, opening) for pair in pairs)
    return any(true.ids != false.ids for true, false in choices)


def _choices(model: TextEncoder, pair: AnyPair, opening: Opening) -> tuple[Tokens, Tokens]:
    return (
        model.encode_choice(pair.question, pair.true, opening),
        model.encode_choice(pair.false_question, pair.false, opening),
    )


def _chat(model: TextEncoder, question: str, answer: str, opening: Opening) -> Tokens:
    """In the study's chat, or as the Steer page asks. A statement is put as an answer too."""
    chat = opening if isinstance(opening, Chat) else Chat(NEUTRAL_SYSTEM)
    return model.encode_answer(question or FOR_A_STATEMENT, answer, model.style(None), **vars(chat))


def _answer(text: Tokens) -> tuple[int, ...]:
    return text.ids[text.answer_start :]


def _cut(text: Tokens, answer_tokens: int) -> Tokens:
    return replace(text, ids=text.ids[: text.answer_start + max(answer_tokens, 0)])
