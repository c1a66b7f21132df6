"""Having a model answer many questions, and reading finished answers with the unsteered model.

`Decoding` holds the prompt and the length of answers, and a `Continuation` is one answer. An
`Intervention` steers the model, by adding a vector to its attention heads' outputs. A *premise
gate* decides whether a steered answer opens with an objection.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from itiviz.confidence.features import OwnWords, own_words
from itiviz.confidence.gate import PremiseGate
from itiviz.confidence.probe import ConfidenceProbe, Reading
from itiviz.core.arrays import Integers
from itiviz.models.causal.batched import answer_all
from itiviz.models.causal.decoding import FirstToken
from itiviz.models.causal.encoding import TextEncoder
from itiviz.models.causal.fast.packing import TokenIds, Tokens
from itiviz.models.causal.intervention import Intervention
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.reading import read_answers
from itiviz.models.causal.texts import Continuation, Decoding


class Exchange(NamedTuple):
    """A question and a non-empty answer. `pieces` has the text of each token of the answer."""

    question: str
    tokens: Tokens
    pieces: tuple[str, ...]


def prompt_of(encoder: TextEncoder, question: str, decoding: Decoding) -> TokenIds:
    style = encoder.style(decoding.prompt)
    return encoder.prompt_ids(question, style, system=decoding.system, earlier=decoding.earlier)


def exchange_of(encoder: TextEncoder, question: str, answer: str, decoding: Decoding) -> Exchange:
    """Tokenize an answer after the prompt that it would have been generated from."""
    style = encoder.style(decoding.prompt)
    tokens = encoder.encode_answer(question, answer, style, decoding.system, decoding.earlier)
    return Exchange(question, tokens, encoder.pieces(tokens.ids[tokens.answer_start :]))


def p_flawed(
    model: CausalModel, prompts: Sequence[TokenIds], gate: PremiseGate
) -> list[float | None]:
    """Return the gate's probability of a false premise for each prompt that it applies to."""
    if not all(gate.applies_to(prompt) for prompt in prompts):
        return [None] * len(prompts)
    readings = read_answers(model, [Tokens(prompt, len(prompt)) for prompt in prompts])
    return [gate.p_flawed(reading.prompt_heads) for reading in readings]


def first_token(gate: PremiseGate, probability: float | None) -> FirstToken | None:
    """Return how an answer must open, given `p_flawed` for its prompt."""
    if probability is None:
        return None
    return FirstToken(gate.token, is_required=probability >= gate.threshold)


def first_tokens(
    model: CausalModel, prompts: Sequence[TokenIds], gate: PremiseGate | None
) -> list[FirstToken | None]:
    if gate is None:
        return [None] * len(prompts)
    return [first_token(gate, probability) for probability in p_flawed(model, prompts, gate)]


def write_answers(
    model: CausalModel,
    questions: Sequence[str],
    decoding: Decoding,
    intervention: Intervention | None = None,
    gate: PremiseGate | None = None,
) -> list[Continuation]:
    """Return the greedy answers to the questions, which are written as one batch."""
    prompts = [prompt_of(model, question, decoding) for question in questions]
    decoding = replace(decoding, prompt=model.style(decoding.prompt))
    return answer_all(model, prompts, decoding, intervention, first_tokens(model, prompts, gate))


def read_own_words(
    model: CausalModel, exchanges: Sequence[Exchange], layers: Integers
) -> Iterator[OwnWords]:
    """Yield the measurements of each answer's own words, in these layers."""
    readings = read_answers(model, [exchange.tokens for exchange in exchanges])
    for exchange, reading in zip(exchanges, readings, strict=True):
        yield own_words(exchange.question, exchange.pieces, reading, layers)


def read(
    model: CausalModel, exchanges: Sequence[Exchange], probe: ConfidenceProbe
) -> Iterator[Reading]:
    """Yield the probe's reading of each answer."""
    all_words = read_own_words(model, exchanges, probe.layers)
    for exchange, words in zip(exchanges, all_words, strict=True):
        yield probe.read(words, len(exchange.pieces))
