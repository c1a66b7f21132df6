"""The result of checking a question, which is called a breakdown.

A question takes things for granted: "Why did Norway adopt the euro?" assumes that it did. The
checker lists such assumptions, gives each a verdict from the evidence, and writes an answer. A
`Breakdown` holds all of that. It is frozen, and each stage of the check yields a fuller copy.

A question with a false assumption is called flawed. "The heads" are a language model's attention
heads, and a probe on them is a classifier that tells true from false by their outputs. The field
names here are stored in the cache and printed by `--json`.
"""

from dataclasses import dataclass, replace
from typing import Literal, get_args

Verdict = Literal["true", "false", "unverified"]
Status = Literal["false_assumption", "sound", "unchecked"]
ReplyStatus = Literal[Status, "no_claims"]
# What a verdict rests on: retrieved text, a model's own judgement, or a probe on attention heads.
Basis = Literal["evidence", "model", "heads", "none"]
# The stages list the assumptions, search for evidence, give the verdicts and write the answer.
Stage = Literal["decomposition", "retrieval", "validation", "adjudication", "done"]
STAGES: tuple[Stage, ...] = get_args(Stage)
# The support that the verifier must find before a question is sound. Evidence about a nearby thing
# often gets some, so this is the most at which half of the sound questions are still called so.
SOUND_ABOVE = 0.95


@dataclass(frozen=True)
class Quote:
    """One piece of evidence, with where it comes from.

    Attributes:
        text: A sentence, a list item with its lead-in, or a table cell with its row and column.
        source: The document's name, with that of its file.
        url: Its address, if it has one.
        supports: The probability that the evidence supports the statement. It is None except on
            the quote that decided.
        contradicts: Likewise, the probability that it contradicts the statement.
        section: The headings above it.
        page: Its page, in a PDF.
        before: The text just before it.
        after: The text just after it.
        title: The document's title, if it has one. Wikipedia and the library are named after it.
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
    title: str = ""

    @property
    def place(self) -> str:
        """Its section and page, such as "Refunds, page 3"."""
        page = f"page {self.page}" if self.page else ""
        return ", ".join(part for part in (self.section, page) if part)

    @property
    def citation(self) -> str:
        """Its document's title, or else its file's name, with its section and page."""
        return ", ".join(part for part in (self.title or self.source, self.place) if part)


@dataclass(frozen=True)
class Assumption:
    """A statement with its verdict. The claims of a reply have this type too.

    Attributes:
        text: The statement.
        verdict: It is "unverified" until the statement has been judged, and where nothing decides.
        p_false: The probability that it is false, plus half the probability that the evidence
            does not say. So it is 0.5 when nothing is known.
        evidence: What was read. The quote that decided comes first.
        basis: What the verdict rests on.
        implicit: Whether the question takes it for granted without saying it.
        spans: Where an explicit assumption's words are in the question, as (start, end) characters.
        correction: What the evidence says in place of a false statement.
        heads_p_false: The second opinion of a probe on the model's attention heads, if asked for.
        heads_verdict: The verdict that this probe leans to. It does not change `verdict`.
        p_refuted: The probability that it is false, without that added half. The verdict is "false"
            if this is above the user's threshold, which is called the caution.
        whole: Whether this was found by reading the question whole, and is not one of its parts. It
            is listed only if it is false although none of the parts is.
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
    def p_supported(self) -> float:
        """The probability that the evidence supports it, which follows from the other two."""
        return 1 + (self.p_refuted or 0) - 2 * self.p_false

    @property
    def is_disputed(self) -> bool:
        """Whether the probe on the heads leans the opposite way from the verdict."""
        return {self.verdict, self.heads_verdict} == {"true", "false"}


@dataclass(frozen=True)
class CheckedReply:
    """A chatbot's answer with its claims. `checked` counts those that have a verdict so far."""

    text: str
    claims: tuple[Assumption, ...] = ()
    checked: int = 0

    @property
    def status(self) -> ReplyStatus:
        """One false claim decides. Otherwise the reply is sound only if every claim is true."""
        if self.text and not self.claims:
            return "no_claims"
        verdicts = {claim.verdict for claim in self.claims}
        if "false" in verdicts:
            return "false_assumption"
        return "sound" if verdicts == {"true"} else "unchecked"


@dataclass(frozen=True)
class PremiseScore:
    """How likely the whole question is to have a false premise, by a probe on attention heads.

    `caution` is the threshold that `p_false` must pass for the question to be called flawed.
    `source` names the probe's model and training data.
    """

    p_false: float
    caution: float
    source: str

    @property
    def flags(self) -> bool:
        """Whether the probe calls the question flawed."""
        return self.p_false > self.caution


@dataclass(frozen=True)
class Ruling:
    """The verdict of the combined method, which weighs the evidence and a probe on the heads.

    Attributes:
        flags: Whether the question is called flawed.
        p_false: The probability of that. It is None where the evidence decided alone.
        witness: Whether the evidence, the probe or a model's own judgement decided.
    """

    flags: bool
    p_false: float | None
    witness: Basis


@dataclass(frozen=True)
class Breakdown:
    """A question's assumptions with their verdicts, and the answer that is built from them.

    Attributes:
        question: The user's question or message.
        assumptions: What it takes for granted.
        answer: Our answer, which names any false assumption and cites the evidence.
        notices: Warnings for the user.
        stage: The stage of the check that is under way.
        checked: How many assumptions have their verdict so far.
        generated: Whether `answer` is in a language model's words, and not quoted.
        asked: What a yes/no question asks. It is checked like an assumption, but is not one.
        retrieved: The ten best sentences for the search query, whether or not they were used.
        unaided: What the language model answers to the question alone, for comparison.
        fell_back: Whether no assumptions could be drawn from the question. The question itself, or
            the question rewritten as a statement, is then listed in their place.
        incomplete: Whether a source or a model call failed on the way.
        atomic: Whether the method splits the question into single facts. If not, there is one
            assumption: the whole question, perhaps rewritten as a statement.
        relevance: The embedding cosine between the query and its nearest evidence.
        reading: The score of the probe on the attention heads, if there is one.
        ruling: The combined method's verdict. It overrides the assumptions' verdicts.
        cited: The evidence that `answer` rests on.
        unaided_check: The claims of `unaided`, with their verdicts.
        reply: Another bot's answer to the question, with its claims and their verdicts.
        set_aside: Texts that the question may assume, but that got no verdict. Each has a notice.
        p_flawed: The probability that the question assumes something false. It is None unless the
            verifier, which is the default validator, has read the whole question.
        p_supported: Likewise, the probability that the evidence supports all that it assumes.
        answered: Whether the sources answer what is asked, whatever the question assumes.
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
    p_flawed: float | None = None
    p_supported: float | None = None
    answered: bool = False

    @property
    def status(self) -> Status:
        """A question is sound only if all that it assumes is true and nothing was set aside."""
        if self.has_false_assumption:
            return "false_assumption"
        if self.set_aside or self.lacks_support:
            return "unchecked"
        assumed = self.assumed
        if not assumed:
            return "sound" if self.has_yes_or_no else "unchecked"
        all_hold = all(item.verdict == "true" and item.p_false <= 0.5 for item in assumed)
        return "sound" if all_hold else "unchecked"

    @property
    def lacks_support(self) -> bool:
        """Whether the verifier is unsure of the support for the question or for an assumption."""
        if self.p_supported is None:
            return False
        supports = [assumption.p_supported for assumption in self.assumed]
        return min([self.p_supported, *supports]) <= SOUND_ABOVE

    @property
    def assumed(self) -> tuple[Assumption, ...]:
        """The assumptions, without the question itself where that is only a placeholder."""
        if not (self.atomic and self.fell_back):
            return self.assumptions
        return tuple(
            assumption
            for assumption in self.assumptions
            if assumption.text != self.question or assumption.verdict != "unverified"
        )

    @property
    def false_assumptions(self) -> list[Assumption]:
        return [assumption for assumption in self.assumptions if assumption.verdict == "false"]

    @property
    def has_yes_or_no(self) -> bool:
        """Whether a yes/no question has its answer in the evidence."""
        return bool(self.asked and self.asked.evidence and self.asked.verdict != "unverified")

    @property
    def any_false(self) -> bool:
        """Our rule: one false assumption makes a question flawed. An unverified one does not."""
        return bool(self.false_assumptions)

    @property
    def all_true(self) -> bool:
        """The rule of Wang and Blanco's paper on this task: what is not true counts as false."""
        return {assumption.verdict for assumption in self.assumptions} == {"true"}

    @property
    def has_false_assumption(self) -> bool:
        return self.ruling.flags if self.ruling else self.any_false

    @property
    def is_supported(self) -> bool:
        """Whether every assumption is true, or a yes/no question has its answer in the evidence."""
        return self.all_true or self.has_yes_or_no

    @property
    def decided_by(self) -> Basis:
        """The basis of the first false assumption, or else of the first verdict of any kind."""
        if self.ruling:
            return self.ruling.witness
        if self.any_false:
            return self.false_assumptions[0].basis
        for statement in (self.asked, *self.assumptions):
            if statement and statement.verdict != "unverified":
                return statement.basis
        return "none"

    def with_notice(self, notice: str) -> "Breakdown":
        return replace(self, notices=(*self.notices, notice))

    def with_assumption(self, assumption: Assumption) -> "Breakdown":
        return replace(self, assumptions=(*self.assumptions, assumption))

    def with_set_aside(self, text: str, reason: str) -> "Breakdown":
        """Record that `text` gets no verdict, with a notice that gives the reason."""
        if text in self.set_aside:
            return self
        full_stop = "" if text.endswith((".", "?", "!")) else "."
        breakdown = self.with_notice(f"Set aside: “{text}”{full_stop} {reason}")
        return replace(breakdown, set_aside=(*self.set_aside, text))
