"""Probes on a language model's attention heads, which score how likely a text is to be false.

A text takes one forward pass. The outputs of the chosen heads at its last token go to a joint
probe: one classifier that reads all those heads together. Two such probes help to check a
question's assumptions. The premise probe tells whether a whole question assumes something false,
and the truth probe whether one statement is false.
"""

from dataclasses import dataclass

from itiviz.assumptions.breakdown import Verdict
from itiviz.models import clients
from itiviz.models.causal.texts import statement_text
from itiviz.models.clients.calls import Caller
from itiviz.models.handles import Handle
from itiviz.models.pool import pool
from itiviz.probing.probes.joint import JointProbe


@dataclass(frozen=True)
class HeadProbe:
    """A fitted probe, with the model whose attention heads it reads.

    Attributes:
        handle: Identifies the model.
        joint_probe: The classifier on the heads' outputs.
        title: Names the model and the training data, for the user.
        trained_on_statements: Whether it saw bare statements, and not questions with answers.
    """

    handle: Handle
    joint_probe: JointProbe
    title: str
    trained_on_statements: bool

    def score_statement(self, caller: Caller, statement: str) -> tuple[float, Verdict]:
        """Return the probability that a statement is false, and the verdict that it leans to."""
        if self.trained_on_statements:
            p_false = self.p_false(caller, statement)
            true_below, false_above = 0.35, 0.65
        else:
            # The statement is posed as the answer to "What is the case?". Such a probe still
            # overestimates the probability of false, so both thresholds are higher.
            p_false = self.p_false(caller, statement_text(statement))
            true_below, false_above = 0.5, 0.8

        if p_false > false_above:
            return p_false, "false"
        if p_false < true_below:
            return p_false, "true"
        return p_false, "unverified"

    def p_false(self, caller: Caller, text: str) -> float:
        """Run the model on `text` and apply the probe. `caller` caches the result."""

        def run_probe(model: "clients.CausalWriter") -> tuple[float, int]:
            chosen_heads = self.joint_probe.kernel.heads
            activations, token_count = model.heads(text, chosen_heads)
            p_true = float(self.joint_probe.p_true(activations)[0])
            return 1 - p_true, token_count

        # Unless the result is cached, `pool.writer` loads the model and `run_probe` is called with
        # it. The last two arguments go into the cache key. The token count is recorded as the cost.
        return caller.call(self.handle, pool.writer, run_probe, self.joint_probe.key, text)


@dataclass(frozen=True)
class HeadProbes:
    """The probe for whole questions and the one for statements. One that is not needed is None."""

    premise: HeadProbe | None = None
    truth: HeadProbe | None = None
