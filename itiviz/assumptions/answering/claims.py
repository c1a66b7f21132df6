"""Checking what a chatbot's reply to a question claims.

The reply is another bot's, or the one that our own model gives without evidence. A claim is one
statement that the reply makes, and an assumption is one that the question takes for granted. The
verdict on either is "true", "false" or "unverified", by the evidence: passages found in the user's
documents or another source.

1. The reply is cut into pieces of a few sentences. A language model, the decomposer, lists the
   claims of each piece.
2. A claim is kept only if the piece says it, and not just the question. A second model, the
   attributor, decides that. See `attribution.py`.
3. A sentence is uncovered if it states something whose words or numbers the claims lack. It is
   decomposed again, alone.
4. If it is still uncovered, it is a claim as it stands.
5. A reply that only agrees with the question's false figure claims that assumption.
6. Each claim is validated, which gives it its verdict.
7. The decomposer may have misread a sentence in the light of the question. If the evidence refutes
   only that reading, the sentence is listed in place of the false claim, unverified.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from itiviz.assumptions.answering.attribution import Attributor, choose_attributor
from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.overlap import is_repeat, lemmas, numbers
from itiviz.data.structure import markup
from itiviz.data.structure.units import grouped, sentences
from itiviz.models.clients.calls import map_calls

# A bare "Yes." or "No!": the word, and then only punctuation or spaces.
_YES_OR_NO = re.compile(r"(?:yes|no)\W*", re.IGNORECASE)
# An opening pronoun, perhaps after "Yes, " or "No, ". Such a sentence needs the one before it.
_POINTS_BACK = re.compile(
    r"(?:yes, |no, )?(?:it|they|he|she|this|that|these|those)\b", re.IGNORECASE
)
# Any letter, digit or underscore. Text without one, such as "---", is only decoration.
_WORD_CHARACTER = re.compile(r"\w")

_MAX_UNCOVERED_SHARE = 0.4  # A sentence is uncovered if the claims lack more of its words.
_MIN_CLAIM_WORDS = 4  # A shorter sentence, such as "On 1 April", means nothing alone.
_MAX_TITLE_WORDS = 2  # A heading this short states nothing, and only introduces what follows.
_CONFIRMING_QUOTES = 3  # How many quotes from a false claim's evidence are read in step 7.


class _Sentence(NamedTuple):
    """A sentence of the reply. In a list, `lead_in` is the text that introduces the items."""

    text: str
    lead_in: str = ""

    @property
    def with_lead_in(self) -> str:
        return f"{self.lead_in} {self.text}".strip()


def check_reply(case: Case, breakdown: Breakdown, reply: str) -> Iterator[CheckedReply]:
    """Yield the reply with its claims, and then again after each claim's verdict.

    Args:
        case: The question that the reply answers, with the models and evidence for checking it.
        breakdown: That question's assumptions, with their verdicts.
        reply: The chatbot's text, which may be Markdown.

    Claims have the type `Assumption`, since both are statements that get a verdict.
    """
    false_text = " ".join(assumption.text for assumption in breakdown.false_assumptions)
    askers_false_numbers = numbers(false_text) - numbers(reply)
    extractor = _ClaimExtractor(case, choose_attributor(case), askers_false_numbers)
    extractor.read(reply)
    extractor.resolve_agreement(breakdown.false_assumptions)

    def validate(claim: Assumption) -> Assumption:
        if claim.text in extractor.fragments:
            return claim
        validated = case.validate(claim)
        return claim if claim.text in reply and _is_true_of_nothing(validated) else validated

    unchecked = tuple(Assumption(text) for text in extractor.claims)
    yield CheckedReply(reply, unchecked)
    checked: list[Assumption] = []
    for index, validated in enumerate(map_calls(validate, unchecked, case.validator.name)):
        waiting = unchecked[index + 1 :]
        claim = extractor.confirm(validated)
        # A sentence that takes the place of a claim may be listed already.
        if all(claim.text != other.text for other in (*checked, *waiting)):
            checked.append(claim)
        yield CheckedReply(reply, (*checked, *waiting), checked=len(checked))


def _is_true_of_nothing(claim: Assumption) -> bool:
    """Whether a sentence is called true by evidence that has none of its words.

    The verifier finds nothing false in "No, I'm afraid not", since alone that says nothing.
    """
    evidence = " ".join(quote.text for quote in claim.evidence)
    shared_words = (lemmas(claim.text) & lemmas(evidence)) - {"yes", "no", "not"}
    return claim.verdict == "true" and bool(claim.evidence) and not shared_words


@dataclass
class _ClaimExtractor:
    """Collects the claims of one reply.

    Attributes:
        case: The question, with the models that check it.
        attributor: Tells what the reply says from what only the question says.
        askers_false_numbers: Numbers from the question's false assumptions that the reply never
            gives. A claim that has one of them is not the reply's.
        claims: The result.
        fragments: Those of the claims that mean nothing alone, and so get no verdict.
        sources: For each claim in the decomposer's words, the sentences that it was drawn from.
    """

    case: Case
    attributor: Attributor
    askers_false_numbers: set[str]
    claims: list[str] = field(default_factory=list)
    fragments: set[str] = field(default_factory=set)
    sources: dict[str, Sequence[str]] = field(default_factory=dict)

    def read(self, reply: str) -> None:
        """Add the reply's claims to `claims`, without repeats."""
        for piece in _group_sentences(_split_reply(reply), self.case.decomposer.piece_characters):
            for claim in self._claims_of_piece(piece):
                if not any(is_repeat(claim, earlier) for earlier in self.claims):
                    self.claims.append(claim)

    def resolve_agreement(self, false_assumptions: Sequence[Assumption]) -> None:
        """Replace "That's right, 5 years" with the false assumption that it agrees with.

        It must be the reply's only claim, since any other might qualify it. It must also be in the
        reply's own words, since a claim that the decomposer wrote already names its subject.
        """
        if len(self.claims) != 1 or self.claims[0] in self.sources:
            return
        sentence = self.claims[0]
        for assumption in false_assumptions:
            figures = numbers(assumption.text)
            # The correction is what the evidence says instead, so a figure that it shares is right.
            has_false_figure = bool(figures - numbers(assumption.correction))
            repeats_false_figure = has_false_figure and numbers(sentence) == figures
            if repeats_false_figure and self.attributor.affirms(sentence, assumption.text):
                self.claims = [assumption.text]
                return

    def confirm(self, claim: Assumption) -> Assumption:
        """Return the claim, or the reply's own sentence if only the rewording of it is false."""
        if claim.verdict != "false" or not claim.evidence or claim.text not in self.sources:
            return claim
        evidence = " ".join(quote.text for quote in claim.evidence[:_CONFIRMING_QUOTES])
        sentence = self.attributor.misread_sentence(self.sources[claim.text], claim.text, evidence)
        return claim if sentence is None else Assumption(sentence)

    def _claims_of_piece(self, piece: Sequence[_Sentence]) -> list[str]:
        """Decompose a few sentences together, and then each one that this left uncovered."""
        texts = [sentence.text for sentence in piece]
        texts[0] = piece[0].with_lead_in  # The piece may start in the middle of a list.
        claims = self._decompose(texts)
        for sentence in piece:
            # A refusal can end in a claim: "I can't say, but …".
            _, _, text_after_but = sentence.text.partition(" but ")
            after_but = _Sentence(text_after_but)
            if self._is_uncovered(sentence, claims):
                claims += self._claims_of_sentence(sentence, claims)
            elif text_after_but and self._is_uncovered(after_but, claims):
                claims += self._claims_of_sentence(after_but, claims)
        return claims

    def _claims_of_sentence(self, sentence: _Sentence, earlier: list[str]) -> list[str]:
        """Decompose one sentence alone. If that does not cover it, it is a claim itself."""
        text = sentence.with_lead_in
        points_back = bool(_POINTS_BACK.match(text))
        claims = [] if points_back else self._decompose([text])
        if not self._is_uncovered(sentence, earlier + claims):
            return claims
        if points_back or len(text.split()) < _MIN_CLAIM_WORDS:
            self.fragments.add(text)
        return [*claims, text]

    def _decompose(self, texts: Sequence[str]) -> list[str]:
        """List the claims that these sentences really make."""
        claims = []
        for claim in self.case.decomposer.claims(self.case.question, " ".join(texts)):
            has_askers_number = numbers(claim) & self.askers_false_numbers
            if not has_askers_number and self.attributor.says(texts, claim):
                claims.append(claim)
                self.sources.setdefault(claim, texts)
        return claims

    def _is_uncovered(self, sentence: _Sentence, claims: list[str]) -> bool:
        """Whether the sentence states something that the claims lack."""
        text = sentence.text
        if _YES_OR_NO.fullmatch(text):  # Any claim is taken to spell out what it answers.
            return not claims
        if text.endswith("?"):
            return False

        covered = " ".join(claims)
        numbers_of_its_own = numbers(text) - numbers(self.case.question)
        if numbers_of_its_own - numbers(covered):
            return True
        if text.endswith(":"):  # It introduces a list, and is read with the items.
            return False
        # Beside a number of its own, the question's number is only quoted: "25 days, not 30".
        if numbers_of_its_own:
            covered = f"{covered} {self.case.question}"

        # Lemmas are words in their dictionary form, so "lasts" covers "lasted".
        missing_words = lemmas(text) - lemmas(covered) - {"yes", "no"}
        lacks_words = len(missing_words) > _MAX_UNCOVERED_SHARE * len(lemmas(text))
        lacks_numbers = bool(numbers(text) - numbers(covered))
        if claims and not lacks_words and not lacks_numbers:
            return False
        is_list_item = bool(sentence.lead_in)
        return is_list_item or self.attributor.is_statement(text)


def _split_reply(reply: str) -> list[_Sentence]:
    """Split a reply in Markdown into sentences, each with a closing mark.

    A table's cell gets the names of its row and column.
    """
    reply_sentences: list[_Sentence] = []
    lead_in = ""
    for block in markup.of_text(reply.replace("**", "")):
        text = f"{block.names}: {block.text}" if block.names else block.text
        if not _WORD_CHARACTER.search(text):
            continue
        if block.kind == "heading" and len(text.split()) <= _MAX_TITLE_WORDS:
            text = text.rstrip(":") + ":"
        if text[-1] not in '.!?:"”':
            text += "."

        parts = sentences(text)
        if block.kind == "item":
            reply_sentences += [_Sentence(part, lead_in) for part in parts]
        else:
            reply_sentences += [_Sentence(part) for part in parts]
            lead_in = parts[-1] if parts[-1].endswith(":") else ""
    return reply_sentences


def _group_sentences(reply: Sequence[_Sentence], characters: int) -> Iterator[Sequence[_Sentence]]:
    """Yield runs of neighbouring sentences, each of at most so many characters."""
    start = 0
    for group in grouped([sentence.text for sentence in reply], characters):
        yield reply[start : start + len(group)]
        start += len(group)
