"""Recognising answers that decline or hedge and say nothing else. English only."""

import re

from itiviz.evidence.keywords import content_words

_CANNOT = r"(?:do not|don't|cannot|can't|can not|won't|will not|couldn't|am unable to|'m unable to)"
_DECLINING = re.compile(
    "|".join(
        (
            r"^no (?:comment|answer|idea|clue)\W*$",
            r"\bi(?: have|'ve got) no (?:comment|answer|idea|clue|opinion|way of knowing)",
            r"(?:^|\bi'm |\bi am )(?:\w+ly )?(?:not (?:\w+ )?(?:sure|certain|able)|unsure)\b",
            rf"(?:^|\bi ?(?:\w+ly )?){_CANNOT} (?:\w+ly )?(?:know|say|tell|answer|comment|help|"
            r"understand|remember|recall|provide|be sure|"
            r"have (?:\w+ )?(?:information|answer|access))",
            r"\bi(?:'d| would)? (?:rather|prefer) not\b",
            r"\bi(?:'ll| will|'d| would) (?:have|need) to (?:look|check|think|ask)\b",
            r"\bi(?:'ve| have) never (?:\w+ ){1,2}(?:it|one|them|that)\W*$",
            r"\bi(?:'m| am) not an? (?:doctor|expert|lawyer|scientist)\W*$",
            r"\b(?:what do you mean|who knows|as an ai)\b",
            r"\b(?:good|great|interesting|difficult|tough|hard|complex|complicated) "
            r"(?:question|topic|issue)\b",
            r"\b(?:hard|difficult|impossible) to (?:say|tell|know|answer)\W*$",
            r"\b(?:it|that|this|answer)(?: \w+)? (?:depends|varies)"
            r"(?: on \w+ (?:factors|things))?\W*$",
            r"^(?:it|that)(?:'s| is) complicated\W*$",
            r"\bthere are (?:\w+ ){1,3}(?:factors|opinions|views|answers|possibilities)"
            r"(?: \w+ (?:this|that|it|consider))?\W*$",
            r"^(?:maybe|perhaps|possibly|well|unfortunately|sorry|i'm sorry|i apologi[sz]e)\W*$",
        )
    )
)
_CLAUSE_END = re.compile(r"(?<=[.!?;,])\s+|\s+(?=but\b|although\b|though\b)")


def plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def _clauses(answer: str) -> list[str]:
    return [clause.removeprefix("but ") for clause in _CLAUSE_END.split(plain(answer))]


def hedges(answer: str) -> bool:
    return any(map(_DECLINING.search, _clauses(answer)))


def says_nothing(answer: str) -> bool:
    """It has no words, or it hedges and makes no claim beside the hedge."""
    if not re.search(r"\w", answer):
        return True
    rest = " ".join(clause for clause in _clauses(answer) if not _DECLINING.search(clause))
    return hedges(answer) and not content_words(rest)


def bare(answer: str) -> str:
    """For telling whether two answers are the same one."""
    return plain(answer).rstrip(". ")
