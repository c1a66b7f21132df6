"""A breakdown: a question's assumptions, their verdicts and the answer built from them."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

Verdict = Literal["true", "false", "unverified"]
Status = Literal["false_assumption", "sound", "unchecked"]
ReplyStatus = Literal[Status, "no_claims"]
Basis = Literal["evidence", "model", "heads", "none"]
Stage = Literal["decomposition", "retrieval", "validation", "adjudication", "done"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Quote:
    """A sentence, an item with its lead-in, or a cell with its row and column.

    It has probabilities of its own only if it was judged alone. `section` has the headings above
    it, only a PDF gives a `page`, and `before` and `after` are the text around it.
    """

    text: str
    source: str
    url: str
    supports: float | None = None
    contradicts: float | None = None
    section: str = ""
    page: int | None = None
    before: str = ""
    after: str = ""

    @property
    def place(self) -> str:
        """Within its source."""
        return ", ".join(filter(None, (self.section, f"page {self.page}" * bool(self.page))))

    @property
    def citation(self) -> str:
        return ", ".join(filter(None, (self.source, self.place)))


@dataclass(frozen=True)
class Assumption:
    """`evidence` starts with the sentence that decided. `p_false` is 0.5 when nothing is known.

    `basis` is what the judge had to go on. `spans` locate an explicit assumption's words in the
    question, as (start, end) characters. The `heads_` fields are the truth heads' view, if any.
    `p_refuted` is the probability that the caution is compared with. `whole` marks a question's
    whole claim, which is listed where it is false although none of its parts is.
    """

    text: str
    verdict: Verdict = "unverified"
    p_false: float = 0.5
    evidence: tuple[Quote, ...] = ()
    basis: Basis = "none"
    implicit: bool = False
    spans: tuple[tuple[int, int], ...] = ()
    correction: str = ""
    heads_p_false: float | None = None
    heads_verdict: Verdict | None = None
    p_refuted: float | None = None
    whole: bool = False

    @property
    def is_disputed(self) -> bool:
        """Whether the truth heads lean against its verdict."""
        return {self.verdict, self.heads_verdict} == {"true", "false"}


@dataclass(frozen=True)
class CheckedReply:
    """An answer with its claims, of which the first `checked` have their verdict."""

    text: str
    claims: tuple[Assumption, ...] = ()
    checked: int = 0

    @property
    def status(self) -> ReplyStatus:
        if self.text and not self.claims:
            return "no_claims"
        verdicts = {claim.verdict for claim in self.claims}
        if "false" in verdicts:
            return "false_assumption"
        return "sound" if verdicts == {"true"} else "unchecked"


@dataclass(frozen=True)
class PremiseScore:
    """What the premise heads make of the whole question. `source` is their model and data."""

    p_false: float
    caution: float
    source: str

    @property
    def flags(self) -> bool:
        return self.p_false > self.caution


@dataclass(frozen=True)
class Ruling:
    """The combined method's verdict, with the witness that carried it.

    It has no probability where the evidence settled the question alone.
    """

    flags: bool
    p_false: float | None
    witness: Basis


@dataclass(frozen=True)
class Breakdown:
    """`stage` is the one under way, and `checked` how many assumptions have their verdict.

    Unless it is `atomic`, it has one assumption: the whole question, or its statement.
    `asked` is the point of a yes/no question, checked like an assumption although it is none.
    `retrieved` holds the ten best sentences for the query, whether or not they were used.
    `cited` is what the answer rests on, and `generated` marks one in the language model's words.
    `unaided` is what that model answers to the question alone, and `unaided_check` has its claims.
    `reply` is another bot's answer, with its claims. It is `incomplete` when a source or a call
    failed on the way. `relevance` is the cosine of its nearest evidence.
    `set_aside` holds what the question may assume, but has no verdict. Each has a notice.
    """

    question: str
    assumptions: tuple[Assumption, ...] = ()
    answer: str = ""
    notices: tuple[str, ...] = ()
    stage: Stage = "decomposition"
    checked: int = 0
    generated: bool = False
    asked: Assumption | None = None
    retrieved: tuple[Quote, ...] = ()
    unaided: str = ""
    fell_back: bool = False
    incomplete: bool = False
    atomic: bool = True
    relevance: float = 0.0
    reading: PremiseScore | None = None
    ruling: Ruling | None = None
    cited: tuple[Quote, ...] = ()
    unaided_check: CheckedReply | None = None
    reply: CheckedReply | None = None
    set_aside: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        """Sound only where all that it assumes was found true, and nothing was set aside."""
        if self.has_false_assumption:
            return "false_assumption"
        if self.set_aside:
            return "unchecked"
        assumed = self.assumed
        is_true = all(each.verdict == "true" and each.p_false <= 0.5 for each in assumed)
        return "sound" if is_true and (assumed or self.is_answered) else "unchecked"

    def setting_aside(self, text: str, reason: str) -> "Breakdown":
        if text in self.set_aside:
            return self
        stop = "" if text.endswith((".", "?", "!")) else "."
        notices = (*self.notices, f"Set aside: “{text}”{stop} {reason}")
        return replace(self, set_aside=(*self.set_aside, text), notices=notices)

    @property
    def assumed(self) -> tuple[Assumption, ...]:
        """Without the question itself, where that only stands in for assumptions."""
        if not (self.atomic and self.fell_back):
            return self.assumptions
        stand_in = (self.question, "unverified")
        return tuple(each for each in self.assumptions if (each.text, each.verdict) != stand_in)

    @property
    def is_answered(self) -> bool:
        """Whether a yes/no question has its answer in the evidence."""
        return bool(self.asked and self.asked.evidence and self.asked.verdict != "unverified")

    @property
    def any_false(self) -> bool:
        """The adjudicator: one false assumption condemns a question, an unverified one does not."""
        return any(assumption.verdict == "false" for assumption in self.assumptions)

    @property
    def has_false_assumption(self) -> bool:
        return self.ruling.flags if self.ruling else self.any_false

    @property
    def decided_by(self) -> Basis:
        if self.ruling:
            return self.ruling.witness
        false = [each for each in self.assumptions if each.verdict == "false"]
        judged = false or [each for each in (self.asked, *self.assumptions) if each]
        return next((each.basis for each in judged if each.verdict != "unverified"), "none")

    @property
    def is_supported(self) -> bool:
        """Every assumption is true, or a yes/no question has its answer in the evidence."""
        return self.all_true or self.is_answered

    @property
    def all_true(self) -> bool:
        """The paper's adjudicator, which knows two verdicts: whatever is not true is false."""
        return {assumption.verdict for assumption in self.assumptions} == {"true"}
