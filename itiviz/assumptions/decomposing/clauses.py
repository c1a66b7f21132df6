"""Taking a question apart into what it asks and what it states along the way."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from itiviz.assumptions.decomposing import words as w
from itiviz.assumptions.decomposing.requests import possible, requested
from itiviz.assumptions.decomposing.words import Words, plain
from itiviz.data.structure.units import split_sentences

_CONTRACTIONS = {
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"\bwon't\b": "will not",
    r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should)n'?t\b": r"\1 not",
    r"\b(what|who|where|when|why|how|there|it|that)'s\b": r"\1 is",
    r"\b(they|we|you)'re\b": r"\1 are",
}
_GIVEN = r"if|since|given(?: that)?|because|now that|considering(?: that)?|seeing as|as|although"
_LEADING = re.compile(rf"(?:{_GIVEN}|even though|when) (.+)", re.IGNORECASE)
_TRAILING = re.compile(
    r",? (?:(?:right|just|back|soon|long|even) )?"
    r"(if|since|given that|because|though|although|but|whereas|while|when|after|before) "
)
_APPOSITION = re.compile(r", ((?:the|an?|which|who) [^,]+)(?:,|$)")
_CLEFT = re.compile(r"^it (?:is|was) ((?:the |an? |[A-Z]).*?) (?:that|who) (.+)")
_NAMED_SUBJECT = re.compile(r"\b(?i:is|was|does|did) ((?:[A-Z]\S* )*[A-Z][^\s']*)(?: |$)")
_BARE_FOLLOW_UP = re.compile(r",? and (?:why|how|when|where)$")
_WISH = re.compile(r"(?:I|we|you) (?:want|wish|plan|would like) to (.+)", re.IGNORECASE)
_CHOICE = re.compile(
    r"(.*?\b(?:which|what|who) [^?,]+?) ?[?,] ?((?:[^?,. ]+ ){1,5}or(?: [^?,. ]+){1,5}) ?[?.]?",
    re.IGNORECASE,
)
_NEXT_QUESTION = re.compile(
    r",? (?:and|but|or|so) (?=(?:why|how|when|where|who|what|which) )"
    r"|, (?:and|but|or|so) (?=(?:is|are|was|were|do|does|did|can|could) )"
)


@dataclass
class Clauses:
    """`stated` holds clauses in statement order, each as its candidate wordings.

    `choice` is the alternatives that a question offers as its answer, as in "tea or coffee".
    """

    asked: list[Words] = field(default_factory=list)
    stated: list[list[Words]] = field(default_factory=list)
    choice: Words = ()


def asks(words: Words) -> bool:
    first, second = (*map(plain, words[:2]), "", "")[:2]
    return first in w.WH | w.AUXILIARIES or (first in w.PREPOSITIONS and second in w.WH)


def split_clauses(question: str) -> Clauses:
    text = (question.lower() if question.isupper() else question).replace("’", "'")
    for pattern, expansion in _CONTRACTIONS.items():
        text = re.sub(pattern, expansion, text, flags=re.IGNORECASE)
    clauses = Clauses()
    if (offer := _CHOICE.fullmatch(text)) and not asks(offer[2].split()):
        first, *rest = offer[2].split()
        text, clauses.choice = f"{offer[1]}?", [w.uncapitalised(first), *rest]
    for sentence in split_sentences(text):
        main = _without_lead(_BARE_FOLLOW_UP.sub("", sentence.rstrip("?!. ")), clauses)
        for part in _NEXT_QUESTION.split(main):
            if asks(part.split()):
                part = _without_trailing(_without_appositions(part, clauses), clauses)
                first, *rest = part.split()
                clauses.asked.append([first.lower(), *rest])
            elif requested(part.split()):
                clauses.asked.append(part.split())
            elif sentence.endswith((".", "?")):
                _state(part, clauses)
            elif part.split():
                clauses.asked.append(part.split())
    return clauses


def _is_claim(clause: str) -> bool:
    """A clause about the speaker cannot be checked, nor one that leans on a pronoun."""
    words = clause.split()
    return (
        len(words) > 1
        and plain(words[0]) not in w.PRONOUNS | w.PERSONAL | w.PREPOSITIONS
        and "VBG" not in w.verb_forms(words[0])
        and not {"i", "me", "my"} & set(map(plain, words))
        and any(w.is_finite(b) and plain(a) not in w.DETERMINERS for a, b in pairwise(words))
    )


def _state(clause: str, clauses: Clauses) -> None:
    clause = _CLEFT.sub(r"\1 \2", clause)
    if wish := _WISH.fullmatch(clause):
        clauses.stated.append([possible(wish[1].split())])
    elif _is_claim(clause):
        clauses.stated.append([clause.split()])


def _is_supposed(conjunction: str, main: str) -> bool:
    """ "If" only supposes where the rest asks what would follow."""
    return conjunction.lower() in ("if", "when") and bool(
        re.search(r"\b(would|could|will|happens)\b", main)
    )


def _without_lead(sentence: str, clauses: Clauses) -> str:
    opening = [plain(word) for word in sentence.split()[:2]]
    sets_the_scene = opening[:1] == ["when"] and opening[-1] not in w.AUXILIARIES | w.PREPOSITIONS
    if asks(sentence.split()) and not (sets_the_scene and "," in sentence):
        return sentence
    for comma in re.finditer(r"[,:;] (?:then |so )?| (?=(?:why|how) )", sentence):
        lead, main = sentence[: comma.start()], sentence[comma.end() :]
        if asks(main.split()):
            if given := _LEADING.fullmatch(lead):
                if not _is_supposed(lead.split()[0], main):
                    _state(given[1], clauses)
            elif lead.partition(" ")[0].lower() in w.PREPOSITIONS:
                return f"{main} {lead[0].lower()}{lead[1:]}"
            else:
                _state(lead, clauses)
            return main
    return sentence


def _joins_a_name(words: Words, i: int) -> bool:
    """The "of" in "Bay of Naples"."""
    return words[i] == "of" and 1 < i < len(words) - 1 and words[i - 1].istitle()


def _without_appositions(question: str, clauses: Clauses) -> str:
    """ "Why did Ana, the mayor, resign" states that Ana is the mayor."""
    while match := _APPOSITION.search(question):
        before, aside = question[: match.start()].split(), match[1].split()
        start = len(before)
        while start > 1 and (w.is_nominal(before[start - 1]) or _joins_a_name(before, start - 1)):
            if _joins_a_name(before, start - 1):
                start -= 2
                continue
            if start < len(before) and before[start].istitle() and before[start - 1].islower():
                break
            start -= 1
        if start == len(before):
            break
        name = before[start - (plain(before[start - 1]) == "the") :]
        if aside[0] in ("which", "who"):
            # The name is the clause's subject, or its object as in "which Ana built".
            is_subject = len(aside) < 3 or (aside[1].islower() and aside[1] not in w.DETERMINERS)
            clauses.stated.append([[*name, *aside[1:]] if is_subject else [*aside[1:], *name]])
        else:
            clauses.stated.append([[*name, be, *aside] for be in ("is", "was", "are", "were")])
        question = question[: match.start()] + question[match.end() :]
    return question


def _without_trailing(question: str, clauses: Clauses) -> str:
    for match in _TRAILING.finditer(question):
        main, clause = question[: match.start()], question[match.end() :]
        if _is_supposed(match[1], main):
            return main
        if (name := _NAMED_SUBJECT.search(main)) and clause.startswith(("he ", "she ")):
            clause = f"{name[1]} {clause.partition(' ')[2]}"
        if _is_claim(clause) or _WISH.fullmatch(clause):
            _state(clause, clauses)
            return main
    return question
