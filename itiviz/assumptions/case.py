"""One question that is being checked for false assumptions, with all that the check needs.

A `Case` holds the question, the settings, the sources of evidence and the access to models. It
also has the steps that several methods share: restating the question, searching for evidence and
validating a statement. Each is computed on first use, so a method pays only for what it uses.

To validate a statement is to give it a verdict: true, false or unverified. The validator is the
model that does so, and the decomposer is the one that lists a question's assumptions. A `Breakdown`
is the result of the check so far.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.breakdown import Assumption, Breakdown, PremiseScore
from itiviz.assumptions.deciding import verifier
from itiviz.assumptions.deciding.validator import Validator
from itiviz.assumptions.deciding.verdicts import (
    judge_with_evidence,
    judge_without_evidence,
    to_quote,
)
from itiviz.assumptions.decomposing.decomposer import Decomposer
from itiviz.assumptions.methods.steps import Step
from itiviz.assumptions.second_opinion.probes import HeadProbes
from itiviz.core import limits, settings
from itiviz.data.structure.reading import Document
from itiviz.evidence.ranking import Rankers
from itiviz.evidence.retrieval import Retrieval
from itiviz.evidence.sources import Sources
from itiviz.models.causal.texts import premise_text
from itiviz.models.clients.calls import Caller

_NO_EVIDENCE = "No evidence was found."
_MYTHS = (
    "Some of the nearest evidence is listed as myths, which may be errors or stories. "
    "No verdict rests on it."
)


@dataclass(frozen=True)
class CheckConfig:
    """The fields of the user's `Method` that a check reads, with every default model named.

    `name` is the method's, and `steps` are the steps that it takes. `model` is the language model
    that writes. `k` sentences are retrieved for a verdict, and `query` says whether to search with
    the "question" or with its "statement". `implicit` asks for an assumption that goes unsaid.
    `caution` is the probability above which something is called false.
    """

    name: str
    steps: tuple[Step, ...]
    model: str
    decomposer: str
    validator: str
    embedder: str
    k: int
    query: str
    implicit: bool
    caution: float

    def has_step(self, step: Step) -> bool:
        return step in self.steps


@dataclass(frozen=True)
class Case:
    """One question under one method.

    Attributes:
        question: The user's question or message.
        config: The method's models and settings.
        sources: Where evidence is searched for.
        caller: Calls the models, caches the calls and counts their cost.
        classifier: The folder of an encoder that was fine-tuned to spot false assumptions, if the
            method uses one.
        probes: Classifiers that tell true from false by a language model's attention heads, if the
            method needs any.
        user_assumptions: Statements to check in place of the decomposer's.
        reply: Another bot's answer to the question, whose claims are checked too.
    """

    question: str
    config: CheckConfig
    sources: Sources
    caller: Caller
    classifier: str = ""
    probes: HeadProbes = field(default_factory=HeadProbes)
    user_assumptions: Sequence[str] | None = None
    reply: str = ""

    @cached_property
    def decomposer(self) -> Decomposer:
        return Decomposer(self.config.decomposer, self.caller)

    @cached_property
    def validator(self) -> Validator:
        return Validator(self.config.validator, self.caller)

    @cached_property
    def statement(self) -> str:
        """The question, rewritten as a statement of all that it takes for granted."""
        return self.decomposer.statement(self.question)

    @cached_property
    def premise_score(self) -> PremiseScore | None:
        """A probe's probability that the question assumes something false. None without a probe."""
        probe = self.probes.premise
        if probe is None:
            return None
        p_false = probe.p_false(self.caller, premise_text(self.question))
        return PremiseScore(p_false, self.config.caution, probe.title)

    @cached_property
    def query(self) -> str:
        """What the sources are searched with."""
        return self.question if self.config.query == "question" else self.statement

    @cached_property
    def retrieval(self) -> Retrieval:
        """The search for this question's evidence. Any generated evidence is written now."""
        sources = self.sources
        if sources.generated:
            sources = replace(sources, given=(*sources.given, self._generate_evidence()))
        return Retrieval(sources, self.query, Rankers(self.caller, self.config.embedder))

    def _generate_evidence(self) -> Document:
        """Have the language model write down what it recalls about the query."""
        model = self.config.model
        reply = self.caller.written(model, prompts.knowledge(self.query))
        origin = f"generated by {settings.short_name(model)}, unchecked"
        return Document("", replies.complete_text(reply), origin)

    def with_search_results(self, breakdown: Breakdown) -> Breakdown:
        """Add the query's best sentences, and notices of what has gone wrong in the search."""
        # `nearest` adds any hand-picked evidence to its results, so the list is cut to length
        # again.
        matches = self.retrieval.nearest(self.query, limits.SENTENCES)[: limits.SENTENCES]
        source_failures = self.retrieval.notices
        notices = [*breakdown.notices, *source_failures, *self.sources.skipped]
        if not matches:
            notices.append(_NO_EVIDENCE)
        if self.retrieval.possible_myths(self.query, self.config.k):
            notices.append(_MYTHS)
        return replace(
            breakdown,
            retrieved=tuple(to_quote(match) for match in matches),
            relevance=max((match.cosine for match in matches), default=0.0),
            notices=tuple(dict.fromkeys(notices)),
            incomplete=breakdown.incomplete or bool(source_failures),
        )

    def read_question(self, breakdown: Breakdown) -> verifier.Reading | None:
        """Have the verifier read the whole question. It is None if no evidence is found.

        The breakdown's statements help to find the evidence.
        """
        statements = [each.text for each in breakdown.assumptions if not each.whole]
        if breakdown.asked:
            statements.append(breakdown.asked.text)
        return verifier.read(
            self.caller, self.question, lambda piece: self.retrieval.for_message(piece, statements)
        )

    def validate(self, assumption: Assumption) -> Assumption:
        """Retrieve evidence for a statement, and return the statement with its verdict."""
        k, caution = self.config.k, self.config.caution
        matches = self.retrieval.relevant(assumption.text, k)
        if matches:
            return judge_with_evidence(assumption, matches, self.validator, caution)

        # Items of a list of myths are shown, but can neither support nor refute the statement.
        myths = self.retrieval.possible_myths(assumption.text, k)
        if myths:
            quotes = tuple(to_quote(match) for match in myths)
            return replace(assumption, evidence=quotes, basis="evidence")

        # Nothing was found. An entailment model cannot judge without evidence, but a language model
        # can.
        if self.validator.needs_evidence:
            return assumption
        return judge_without_evidence(assumption, self.validator, caution)
