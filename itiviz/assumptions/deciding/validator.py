"""The model that reads a statement against its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from itiviz.assumptions import prompts
from itiviz.data.structure.units import pieces
from itiviz.models.clients.calls import Caller, Stance, map_calls
from itiviz.models.handles import is_minicheck, is_served

_STATEMENT_CHARACTERS = 800


@dataclass(frozen=True)
class Validator:
    """An entailment model, MiniCheck or a language model, behind one call."""

    name: str
    caller: Caller

    @property
    def is_entailment(self) -> bool:
        return self.caller.handle(self.name).kind == "entailment"

    @property
    def needs_evidence(self) -> bool:
        return is_minicheck(self.name) or self.is_entailment

    def stances(self, premises: Sequence[str], statement: str) -> list[Stance]:
        if premises and self.is_entailment:
            return self._entailed(premises, statement)
        return list(map_calls(lambda premise: self._asked(premise, statement), premises, self.name))

    def stance(self, premise: str, statement: str) -> Stance:
        return self.stances([premise], statement)[0]

    def supported(self, premise: str, statement: str) -> float | None:
        """None where a language model said neither yes nor no."""
        if self.is_entailment:
            return self.stance(premise, statement).supports
        if is_minicheck(self.name):
            return self.caller.p_yes(self.name, prompts.minicheck(statement, premise))
        prompt = prompts.claim(statement, premise, may_abstain=is_served(self.name))
        return self.caller.p_yes(self.name, prompt)

    def _entailed(self, premises: Sequence[str], statement: str) -> list[Stance]:
        """A long statement is judged by its worst piece, since the model would cut off its end."""
        if len(statement) <= _STATEMENT_CHARACTERS:
            return self.caller.stances(self.name, premises, statement)
        parts = pieces(statement, _STATEMENT_CHARACTERS)
        by_part = [self.caller.stances(self.name, premises, part) for part in parts]
        return [
            Stance(min(one.supports for one in own), max(one.contradicts for one in own))
            for own in zip(*by_part, strict=True)
        ]

    def _asked(self, premise: str, statement: str) -> Stance:
        """MiniCheck's No means unsupported, which is not contradicted."""
        if (p_true := self.supported(premise, statement)) is None:
            return Stance(0.0, 0.0)
        return Stance(p_true, 0.0 if is_minicheck(self.name) else 1 - p_true)
