"""A breakdown: a question's assumptions, their verdicts and the answer built from them."""

from dataclasses import dataclass
from typing import Literal, get_args

Verdict = Literal["true", "false", "unverified"]
Stage = Literal["decomposition", "retrieval", "validation", "adjudication", "done"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Quote:
    """A sentence of evidence, with the probabilities that it supports or contradicts."""

    text: str
    source: str
    url: str
    supports: float
    contradicts: float


@dataclass(frozen=True)
class Assumption:
    """`evidence` starts with the sentence that decided. `p_false` is 0.5 when nothing is known."""

    text: str
    verdict: Verdict = "unverified"
    p_false: float = 0.5
    evidence: tuple[Quote, ...] = ()


@dataclass(frozen=True)
class Breakdown:
    """`stage` is the one under way, and `checked` how many assumptions have their verdict.

    `generated` marks an answer that the language model wrote, rather than one quoted from evidence.
    `asked` is the point of a yes/no question, checked like an assumption although it is none.
    """

    question: str
    assumptions: tuple[Assumption, ...] = ()
    answer: str = ""
    notices: tuple[str, ...] = ()
    stage: Stage = "decomposition"
    checked: int = 0
    generated: bool = False
    asked: Assumption | None = None

    @property
    def has_false_assumption(self) -> bool:
        """The adjudicator: one false assumption condemns a question, an unverified one does not."""
        return any(assumption.verdict == "false" for assumption in self.assumptions)
