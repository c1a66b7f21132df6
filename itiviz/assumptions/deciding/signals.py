"""What the models make of one statement's evidence, as the numbers that the decision weighs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from itiviz.assumptions.deciding.blanks import Swap, swapped
from itiviz.assumptions.deciding.validator import Validator
from itiviz.evidence.premises import has_negation, stated
from itiviz.evidence.ranking import Match, joined
from itiviz.models.clients.calls import Stance

_PLAIN_SUPPORT, _READ_ALONE, _FLOOR = 0.9, 2, 1e-3


@dataclass(frozen=True)
class Signals:
    """Each is read on first use. `singly` has the sentences that were judged alone so far."""

    statement: str
    matches: Sequence[Match]
    validator: Validator
    singly: dict[Match, Stance] = field(default_factory=dict)

    @cached_property
    def together(self) -> Stance:
        """Shown one sentence about something else, a model often calls it a contradiction."""
        return self.validator.stance(joined(self.matches), self.statement)

    @cached_property
    def swap(self) -> Swap | None:
        return swapped(self.statement, self.matches, self.validator)

    def alone(self, match: Match) -> Stance:
        if match not in self.singly:
            self.singly[match] = self.validator.stance(joined([match]), self.statement)
        return self.singly[match]

    def negates(self, match: Match) -> bool:
        return has_negation(stated(match.excerpt)) and not has_negation(self.statement)

    def features(self) -> dict[str, float]:
        """Plain support spares the slower readings, unless a sentence may deny the statement:
        text that corrects a myth also explains it, which can make the passage read as support.
        """
        together, best = self.together, self.matches[0]
        denying = [m for m in self.matches if m.coverage == 1 and self.negates(m)][:_READ_ALONE]
        denial = max((self.alone(match).contradicts for match in denying), default=0.0)
        is_plain = together.supports > _PLAIN_SUPPORT and denial < 0.5
        singles = [together] if is_plain else list(map(self.alone, self.matches[:_READ_ALONE]))
        swap = None if is_plain else self.swap
        return {
            "support": _log(together.supports),
            "contradiction": _log(together.contradicts),
            "neutral": _log(1 - sum(together)),
            "single support": _log(max(each.supports for each in singles)),
            "single contradiction": _log(max(each.contradicts for each in singles)),
            "denial": denial,
            "negation": float(any(map(self.negates, self.matches[:_READ_ALONE]))),
            "other name": swap.supports if swap and swap.kind == "name" else 0.0,
            "other value": swap.supports if swap and swap.kind != "name" else 0.0,
            "cosine": best.cosine,
            "coverage": max(match.coverage for match in self.matches),
            "relevance": max(match.relevance for match in self.matches),
        }


def _log(p: float) -> float:
    return math.log(max(p, 0) + _FLOOR)
