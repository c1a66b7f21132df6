"""`Score`: the confidence in an answer, and what follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from itiviz.confidence.probe import Reading

I_DONT_KNOW = "I don't know."
MARKED_DOUBT = 0.2  # A token is shown as doubted from this much doubt, of at most 1.


@dataclass(frozen=True)
class Score:
    """How likely an answer is to be right, according to the unsteered model.

    Attributes:
        question: What was asked.
        draft: The answer that was read.
        confidence: The probability that it is right.
        token_confidence: The same from token probabilities alone, without the attention heads.
        threshold: The confidence below which it is withheld.
        pieces: The text of each of its tokens.
        doubts: How much each token is doubted, from 0 to 1.
    """

    question: str
    draft: str
    confidence: float
    token_confidence: float
    threshold: float
    pieces: tuple[str, ...] = field(repr=False)
    doubts: tuple[float, ...] = field(repr=False)

    @staticmethod
    def of(
        question: str, draft: str, pieces: Sequence[str], reading: Reading, threshold: float
    ) -> "Score":
        doubts = tuple(doubt if doubt >= MARKED_DOUBT else 0.0 for doubt in reading.doubts)
        return Score(
            question=question,
            draft=draft,
            confidence=reading.confidence,
            token_confidence=reading.token_confidence,
            threshold=threshold,
            pieces=tuple(pieces),
            doubts=doubts,
        )

    @property
    def declined(self) -> bool:
        return self.confidence < self.threshold

    @property
    def answer(self) -> str:
        """What to show: the draft, or "I don't know." if it is withheld."""
        return I_DONT_KNOW if self.declined else self.draft

    @property
    def doubted(self) -> tuple[str, ...]:
        """Each run of doubted words, in order."""
        tokens = zip(self.pieces, self.doubts, strict=True)
        runs = groupby(tokens, key=lambda token: token[1] > 0)
        return tuple(
            "".join(piece for piece, _ in run).strip() for is_doubted, run in runs if is_doubted
        )
