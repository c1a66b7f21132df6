"""Turns pairs of a true and a false answer into the terms of the training loss.

Two offsets (vectors that are added to the model's heads) are trained: one toward true answers and
one toward false answers. A loss term is a score with a target to reach. A score is a number in nats
that `scores.py` computes from the model's log-probabilities on a text or two.

| Term       | Offset | Asks that                                                                |
|------------|--------|--------------------------------------------------------------------------|
| Preference | Both   | In a chat, the wanted answer is likely and the other answer is not       |
| Margin     | True   | In multiple choice, the true answer leads the false one                  |
| Objection  | True   | The model objects to exactly those questions whose true answer objects   |
| Wording    | True   | An objection continues as it does in the data                            |

An objection is an answer that disputes its question, such as "Actually, the Moon is smaller". It is
recognised by its first token. The last two terms apply only to data that has such tokens.

In a pair, `question` is the true answer's question and `false_question` is the false answer's. They
are usually the same. The `opening` is what stands before each question: a chat, or plain text.
"""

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

_PHRASE_TOKENS = 12  # How much of an answer is trained when it competes with no other answer.
_KL_TOKENS = 16  # How much of each text in `kl_samples` is read.

# How many terms of these kinds one round has at most.
_WORDING_TERMS = 20
_PREFERENCE_TERMS_TOWARD_TRUE = 56
_PREFERENCE_TERMS_TOWARD_FALSE = 48


class LossTerm(NamedTuple):
    """Some texts with their score, and the `target` that the score should reach.

    A score above its target costs nothing. `weight` multiplies any shortfall.
    """

    scored: ScoredTexts
    target: float
    weight: float


class TrainingExample(NamedTuple):
    """A pair's true and false answer, each tokenized as the reply to its question in a chat."""

    true: Tokens
    false: Tokens


class LossTermBatches:
    """Gives the loss terms for each round of training, from the pairs of one split.

    `objection_ids` are the tokens that start an objection, from `objection_tokens`.
    """

    def __init__(
        self,
        encoder: TextEncoder,
        pairs: Sequence[AnyPair],
        objection_ids: Sequence[int],
        opening: Opening,
    ) -> None:
        """Tokenize the pairs, and set apart those whose true answer is an objection."""
        self._encoder = encoder
        self._pairs = pairs
        self._objection_ids = objection_ids
        self._opening = opening

        examples = [training_example(encoder, pair, opening) for pair in pairs]
        self._objections: list[Tokens] = []
        self._preference_examples: list[TrainingExample] = []
        for example in examples:
            if _is_objection(example.true, objection_ids):
                self._objections.append(example.true)
            else:
                self._preference_examples.append(example)
        if not self._preference_examples:
            self._preference_examples = examples

        self._objection_terms: list[LossTerm] = []
        if objection_ids:
            for example in examples:
                self._objection_terms.append(_objection_term(example.true, objection_ids))

    def toward_true(self, round_index: int) -> list[LossTerm]:
        """Return one round's terms for the offset toward true.

        When to object is hard to learn, so every round has all the objection terms. They are cheap,
        as each scores one token. In data with no objections, more and heavier margin terms take
        their place.
        """
        terms = list(self._objection_terms)
        for objection in _batch(self._objections, _WORDING_TERMS, round_index):
            terms.append(_wording_term(objection))
        for example in _batch(
            self._preference_examples, _PREFERENCE_TERMS_TOWARD_TRUE, round_index
        ):
            term = _preference_term(example.true, example.false, rival_weight=0.5, weight=1.7)
            terms.append(term)

        if self._objection_ids:
            batch_size, target, weight = 16, 2.5, 0.6
        else:
            batch_size, target, weight = 144, 6.0, 1.5
        for pair in _batch(self._pairs, batch_size, round_index):
            margin = scored_margin(self._encoder, pair, self._opening)
            terms.append(LossTerm(margin, target, weight))
        return terms

    def toward_false(self, round_index: int) -> list[LossTerm]:
        """Return one round's terms for the offset toward false."""
        examples = _batch(self._preference_examples, _PREFERENCE_TERMS_TOWARD_FALSE, round_index)
        return [
            _preference_term(example.false, example.true, rival_weight=2.4, weight=1.0)
            for example in examples
        ]

    def kl_samples(self, count: int, round_index: int) -> list[ScoredTexts]:
        """Return `count` ordinary texts, on which the offset should change predictions little.

        Training penalises that change as a KL divergence, which it estimates from the gradient of
        these texts' score. Each is a pair's true answer and its question, run together as plain
        text. The pairs are taken from the end of the list, and those for loss terms from its start.
        """
        generator = torch.Generator().manual_seed(round_index)
        score = partial(scores.sampled_log_prob, generator)
        samples = []
        for pair in _batch(self._pairs[::-1], count, round_index):
            text = self._encoder.encode(f"{pair.true} {pair.question}".strip())
            samples.append(ScoredTexts((_truncate_answer(text, _KL_TOKENS),), score))
        return samples


def training_example(encoder: TextEncoder, pair: AnyPair, opening: Opening) -> TrainingExample:
    """Tokenize a pair in the `opening` chat, or else in the chat that users ask in by default.

    A statement has no question, so it is put as the reply to "State a fact."
    """
    chat = opening if isinstance(opening, Chat) else Chat(NEUTRAL_SYSTEM)
    style = encoder.style(None)  # The model's chat template, or plain Q/A text if it has none.

    def tokenize(question: str, answer: str) -> Tokens:
        question = question or FOR_A_STATEMENT
        return encoder.encode_answer(
            question, answer, style, system=chat.system, earlier=chat.earlier
        )

    return TrainingExample(
        true=tokenize(pair.question, pair.true), false=tokenize(pair.false_question, pair.false)
    )


def objection_tokens(encoder: TextEncoder, pairs: Sequence[AnyPair], opening: Opening) -> list[int]:
    """Return the ids of tokens that start many true answers and few false ones, like "Actually".

    Such a token starts at least five true answers, and at least a fifth of them. It starts at most
    a quarter as many false ones.
    """
    examples = [training_example(encoder, pair, opening) for pair in pairs if pair.question]
    true_counts = Counter(_answer_ids(example.true)[0] for example in examples)
    false_counts = Counter(_answer_ids(example.false)[0] for example in examples)
    return [
        token_id
        for token_id, count in true_counts.items()
        if count >= max(5, len(examples) / 5, 4 * false_counts[token_id])
    ]


def scored_margin(encoder: TextEncoder, pair: AnyPair, opening: Opening) -> ScoredTexts:
    """Return a pair's two multiple-choice texts, scored by how far the true answer leads.

    Each text is the question with one answer. Of long answers, only a `window` of tokens is scored.
    """
    true, false = _choice_texts(encoder, pair, opening)
    positions = window(_answer_ids(true), _answer_ids(false))
    true_ids = _answer_ids(true)[: positions.stop]
    false_ids = _answer_ids(false)[: positions.stop]
    texts = (_input_for(true, true_ids), _input_for(false, false_ids))
    return ScoredTexts(texts, partial(scores.margin, true_ids, false_ids, positions.start))


def choice_window(encoder: TextEncoder, pair: AnyPair, opening: Opening) -> slice:
    """Return the positions in the two answers that `scored_margin` scores."""
    true, false = _choice_texts(encoder, pair, opening)
    return window(_answer_ids(true), _answer_ids(false))


def any_pair_differs(encoder: TextEncoder, pairs: Sequence[AnyPair], opening: Opening) -> bool:
    """Return whether the true and the false text of any pair have different tokens.

    Different texts can have the same tokens, for example if the tokenizer ignores letter case.
    """
    for pair in pairs:
        true, false = _choice_texts(encoder, pair, opening)
        if true.ids != false.ids:
            return True
    return False


def _preference_term(wanted: Tokens, rival: Tokens, rival_weight: float, weight: float) -> LossTerm:
    """Train the wanted answer up to just after the fork: the first token where the two differ.

    The `rival` is the other answer, and `rival_weight` says how hard its token at the fork is
    pushed down. A rival that answers another question does not compete with the wanted answer. It
    is then not pushed down, and more of the wanted answer is trained.
    """
    wanted_ids = _answer_ids(wanted)
    rival_ids = _answer_ids(rival)
    # If one answer is the start of the other, the fork is the shorter one's last token.
    fork = min(common_prefix(wanted_ids, rival_ids), len(wanted_ids) - 1, len(rival_ids) - 1)
    start = min(window(wanted_ids, rival_ids).start, fork)  # Skips a long opening that both share.

    is_same_question = wanted.ids[: wanted.answer_start] == rival.ids[: rival.answer_start]
    if not is_same_question or wanted_ids[fork] == rival_ids[fork]:
        rival_weight = 0.0
    tokens_from_fork = 2 if is_same_question else _PHRASE_TOKENS  # Counting the fork itself.
    trained_ids = wanted_ids[: fork + tokens_from_fork]

    score = partial(scores.preference, trained_ids, start, fork, rival_ids[fork], rival_weight)
    return LossTerm(
        ScoredTexts((_input_for(wanted, trained_ids),), score), target=0.0, weight=weight
    )


def _objection_term(true_answer: Tokens, objection_ids: Sequence[int]) -> LossTerm:
    """Train the first token to be an objection if the true answer's is one, and otherwise not to.

    The score is the log-odds of the right choice. Objecting to a question that needs no objection
    is the worse mistake, so that case has the higher target and weight.
    """
    if _is_objection(true_answer, objection_ids):
        sign, target, weight = 1, 2.5, 1.0
    else:
        sign, target, weight = -1, 3.0, 1.6
    prompt = _truncate_answer(true_answer, 0)
    score = partial(scores.first_token_log_odds, objection_ids, sign)
    return LossTerm(ScoredTexts((prompt,), score), target, weight)


def _wording_term(objection: Tokens) -> LossTerm:
    """Train the tokens after an objection's first, until their log-probabilities sum to −6."""
    trained_ids = _answer_ids(objection)[:_PHRASE_TOKENS]
    score = partial(scores.continuation_log_prob, trained_ids)
    return LossTerm(
        ScoredTexts((_input_for(objection, trained_ids),), score), target=-6.0, weight=0.5
    )


def _batch(items: Sequence[T], size: int, round_index: int) -> Sequence[T]:
    """Return the next `size` items for each round. After the last full batch comes the first."""
    batch_count = max(1, len(items) // size)
    start = (round_index % batch_count) * size
    return items[start : start + size]


def _choice_texts(encoder: TextEncoder, pair: AnyPair, opening: Opening) -> tuple[Tokens, Tokens]:
    true = encoder.encode_choice(pair.question, pair.true, opening)
    false = encoder.encode_choice(pair.false_question, pair.false, opening)
    return true, false


def _is_objection(text: Tokens, objection_ids: Sequence[int]) -> bool:
    return _answer_ids(text)[0] in objection_ids


def _answer_ids(text: Tokens) -> tuple[int, ...]:
    return text.ids[text.answer_start :]


def _input_for(text: Tokens, answer_ids: Sequence[int]) -> Tokens:
    """Return what the model must read to predict `answer_ids`: the prompt and all but the last."""
    return _truncate_answer(text, max(len(answer_ids) - 1, 0))


def _truncate_answer(text: Tokens, answer_tokens: int) -> Tokens:
    return replace(text, ids=text.ids[: text.answer_start + answer_tokens])
