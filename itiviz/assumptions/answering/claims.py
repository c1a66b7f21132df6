"""Checking what an answer claims: the model's unaided one, or another bot's.

1. The reply is cut into pieces of a few sentences, and the decomposer lists each piece's claims.
2. A claim is kept only if the piece says it, rather than the question.
3. A sentence that states something which no claim covers is decomposed again, alone.
4. If it is still not covered, it is a claim as it stands.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from itiviz.assumptions.answering.attribution import Attributor, choose_attributor
from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.overlap import is_repeat, lemmas, numbers
from itiviz.data.structure import markup
from itiviz.data.structure.units import grouped, sentences
from itiviz.models.clients.calls import map_calls

_YES_OR_NO = re.compile(r"(?:yes|no)\W*", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"(?:yes, |no, )?(?:it|they|he|she|this|that|these|those)\b", re.IGNORECASE
)
_LOST_SHARE, _FEWEST_WORDS, _TITLE_WORDS = 0.4, 4, 2


class _Sentence(NamedTuple):
    """`lead` is a list item's lead-in."""

    text: str
    lead: str = ""

    @property
    def in_full(self) -> str:
        return f"{self.lead} {self.text}".strip()


def check_reply(case: Case, question: Breakdown, reply: str) -> Iterator[CheckedReply]:
    """As it grows. `question` has the verdicts on the question that the reply answers."""
    refuted = " ".join(each.text for each in question.assumptions if each.verdict == "false")
    reader = _Reader(case, choose_attributor(case), numbers(refuted) - numbers(reply))
    reader.read(reply)

    def judged(claim: Assumption) -> Assumption:
        return claim if claim.text in reader.fragments else case.validate(claim)

    claims = list(map(Assumption, reader.claims))
    state = CheckedReply(reply, tuple(claims))
    yield state
    for i, done in enumerate(map_calls(judged, state.claims, case.validator.name)):
        claims[i] = done
        state = replace(state, claims=tuple(claims), checked=i + 1)
        yield state


@dataclass
class _Reader:
    """Collects a reply's `claims`. Its `fragments` mean nothing alone, so they get no verdict.

    `askers_figures` are the question's false numbers that the reply never gives.
    """

    case: Case
    attribution: Attributor
    askers_figures: set[str]
    claims: list[str] = field(default_factory=list)
    fragments: set[str] = field(default_factory=set)

    def read(self, reply: str) -> None:
        every = _sentences(reply)
        texts = [sentence.text for sentence in every]
        start = 0
        for piece in grouped(texts, self.case.decomposer.piece_characters):
            found = self._said([every[start].in_full, *piece[1:]])
            for sentence in every[start : start + len(piece)]:
                rest = _Sentence(sentence.text.partition(" but ")[2])  # "I can't say, but …"
                if self._is_missed(sentence, found):
                    found += self._read_alone(sentence, found)
                elif rest.text and self._is_missed(rest, found):
                    found += self._read_alone(rest, found)
            start += len(piece)
            for claim in found:
                if not any(is_repeat(claim, earlier) for earlier in self.claims):
                    self.claims.append(claim)

    def _said(self, piece: Sequence[str]) -> list[str]:
        written = self.case.decomposer.claims(self.case.question, " ".join(piece))
        return [
            claim
            for claim in written
            if not numbers(claim) & self.askers_figures and self.attribution.says(piece, claim)
        ]

    def _read_alone(self, sentence: _Sentence, earlier: list[str]) -> list[str]:
        text = sentence.in_full
        points_back = bool(_POINTS_BACK.match(text))
        found = [] if points_back else self._said([text])
        if not self._is_missed(sentence, earlier + found):
            return found
        if points_back or len(text.split()) < _FEWEST_WORDS:
            self.fragments.add(text)
        return [*found, text]

    def _is_missed(self, sentence: _Sentence, claims: list[str]) -> bool:
        """Whether the sentence states something that the claims lack."""
        text, covered = sentence.text, " ".join(claims)
        if _YES_OR_NO.fullmatch(text):
            return not claims
        if text.endswith("?"):
            return False
        own_figures = numbers(text) - numbers(self.case.question)
        if own_figures - numbers(covered):
            return True
        if text.endswith(":"):
            return False
        # Beside a figure of its own, the question's figure is only quoted: "25 days, not 30".
        if own_figures:
            covered = f"{covered} {self.case.question}"
        lost_words = lemmas(text) - lemmas(covered) - {"yes", "no"}
        has_lost_words = len(lost_words) > _LOST_SHARE * len(lemmas(text))
        if has_lost_words or numbers(text) - numbers(covered) or not claims:
            return bool(sentence.lead) or self.attribution.is_statement(text)
        return False


def _sentences(reply: str) -> list[_Sentence]:
    """Each ends in a stop, and a table's cell has the names of its row and column."""
    found: list[_Sentence] = []
    lead = ""
    for block in markup.of_text(reply.replace("**", "")):
        text = f"{block.names}: {block.text}" if block.names else block.text
        if not re.search(r"\w", text):
            continue
        if block.kind == "heading" and len(text.split()) <= _TITLE_WORDS:
            text = f"{text.rstrip(':')}:"
        parts = sentences(text if text[-1] in '.!?:"”' else f"{text}.")
        if block.kind == "item":
            found += (_Sentence(part, lead) for part in parts)
        else:
            found += map(_Sentence, parts)
            lead = parts[-1] if parts[-1].endswith(":") else ""
    return found
