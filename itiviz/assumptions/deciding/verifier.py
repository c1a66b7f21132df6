"""The verifier: the default entailment model, tuned to read a question against its evidence.

It reads retrieved units (sentences, list items and table cells) with a user's whole message, or
with one statement. It says whether what that takes for granted is supported, contradicted or not
covered, which words are false, which unit decides, and which unit answers what is asked.

`models/clients/verifier.py` has the network, and docs/training.md says how it was trained. A
`Match` is a retrieved unit with its search scores.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from itiviz.core import settings
from itiviz.data.structure.units import pieces
from itiviz.evidence.ranking import Match, premise_of
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Span, Stance

ADAPTER = Path(__file__).with_name("adapter")
PIECE_CHARACTERS = 800  # A longer text is read in pieces, which leaves room for the evidence.


class Reading(NamedTuple):
    """What the verifier makes of one text.

    Attributes:
        text: The text. Of a long one, this is the piece that is most likely to be false.
        stance: The probabilities that the evidence supports it and that it contradicts it.
        false_words: Where in `text` the words are that make it false, if it is.
        matches: The evidence that was read, starting with the unit that decides the stance.
        answer: The unit that is most likely to answer what the text asks.
        p_answers: The probability that it does.
    """

    text: str
    stance: Stance
    false_words: Span
    matches: tuple[Match, ...]
    answer: Match
    p_answers: float


def read(caller: Caller, text: str, retrieve: Callable[[str], Sequence[Match]]) -> Reading | None:
    """Read a text with the evidence that `retrieve` finds for it. With no evidence it is None.

    A long text gets the least support and the strongest contradiction of any of its pieces.
    """
    parts = [text] if len(text) <= PIECE_CHARACTERS else pieces(text, PIECE_CHARACTERS)
    evidence = {part: retrieve(part) for part in parts}
    readings = [_read_piece(caller, part, matches) for part, matches in evidence.items() if matches]
    if not readings:
        return None
    most_false = max(readings, key=lambda reading: reading.stance.contradicts)
    best_answered = max(readings, key=lambda reading: reading.p_answers)
    supports = min(reading.stance.supports for reading in readings)
    return most_false._replace(
        stance=Stance(supports if all(evidence.values()) else 0.0, most_false.stance.contradicts),
        answer=best_answered.answer,
        p_answers=best_answered.p_answers,
    )


def _read_piece(caller: Caller, text: str, matches: Sequence[Match]) -> Reading:
    result = caller.verification(settings.ENTAILMENT_MODEL, ADAPTER, premise_of(matches), text)
    deciding = matches[result.decides.index(max(result.decides))]
    p_answers = max(result.answers)
    return Reading(
        text=text,
        stance=result.stance,
        false_words=result.false_words,
        matches=(deciding, *(match for match in matches if match != deciding)),
        answer=matches[result.answers.index(p_answers)],
        p_answers=p_answers,
    )
