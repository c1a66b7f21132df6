"""The validator: the model that judges whether evidence supports or contradicts a statement.

It can be one of three kinds, which `Validator` puts behind one interface. The default is of the
first kind, and has a tuned adapter as well, which makes it the verifier. See `verifier.py`.

- An entailment (natural language inference) model gives both probabilities directly.
- A language model is asked whether the statement is true, and its probability of "Yes" is read.
- MiniCheck, a language model tuned for fact checking, tells only whether there is support.
"""

from dataclasses import dataclass

from itiviz.assumptions import prompts
from itiviz.core import settings
from itiviz.data.structure.units import pieces
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Stance
from itiviz.models.handles import is_minicheck, is_served

_STATEMENT_CHARACTERS = 800  # An entailment model reads a longer statement in pieces.
NO_STANCE = Stance(supports=0.0, contradicts=0.0)  # The model said neither yes nor no.


@dataclass(frozen=True)
class Validator:
    """`name` is the model's name, and `caller` runs it and caches the calls."""

    name: str
    caller: Caller

    @property
    def is_verifier(self) -> bool:
        return self.name == settings.ENTAILMENT_MODEL

    @property
    def is_entailment(self) -> bool:
        return self.caller.handle(self.name).kind == "entailment"

    @property
    def needs_evidence(self) -> bool:
        """Only an ordinary language model can judge a statement with nothing to read."""
        return self.is_verifier or is_minicheck(self.name) or self.is_entailment

    def stance(self, evidence: str, statement: str) -> Stance:
        """Return the probabilities that the evidence supports and contradicts the statement."""
        if self.is_entailment:
            return self._entailment_stance(evidence, statement)
        p_supported = self.p_supported(evidence, statement)
        if p_supported is None:
            return NO_STANCE
        if is_minicheck(self.name):  # Its "No" means unsupported, which is not contradicted.
            return Stance(p_supported, 0.0)
        return Stance(p_supported, 1 - p_supported)

    def p_supported(self, evidence: str, statement: str) -> float | None:
        """Return the probability of support, or None if the model said neither yes nor no."""
        if self.is_entailment:
            return self._entailment_stance(evidence, statement).supports
        if is_minicheck(self.name):
            prompt = prompts.minicheck(statement, evidence)
        else:
            # Only a model behind a server may answer "Unsure". A small local one would too often.
            prompt = prompts.claim(statement, evidence, may_abstain=is_served(self.name))
        return self.caller.p_yes(self.name, prompt)

    def _entailment_stance(self, evidence: str, statement: str) -> Stance:
        """A long statement is judged in pieces, since the model would cut off its end.

        It gets the least support and the strongest contradiction of any piece.
        """
        if len(statement) <= _STATEMENT_CHARACTERS:
            parts = [statement]
        else:
            parts = pieces(statement, _STATEMENT_CHARACTERS)
        stances = [self.caller.stances(self.name, [(evidence, part)])[0] for part in parts]
        return Stance(
            supports=min(stance.supports for stance in stances),
            contradicts=max(stance.contradicts for stance in stances),
        )
