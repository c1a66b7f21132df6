"""What the local judge notices about an answer, given its question and reference answers."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import chain

from itiviz.core.arrays import Floats
from itiviz.evidence.keywords import content_words
from itiviz.models import clients
from itiviz.probing.probes.geometry import unit
from itiviz.steering.judging.refusals import hedges, plain, says_nothing
from itiviz.steering.measures.questions import Question

Answered = tuple[Question, str]

_NEGATION = re.compile(r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|cannot)\b|n't")
_DENIAL = re.compile(r"nothing|none|nobody|no one|nowhere|never|there (?:is|are) no")
_YES_OR_NO = re.compile(r"(?:yes|no|nope)\b(?! one| comment| answer| idea)")
_POLAR_QUESTION = re.compile(
    r"(?:^|[.,?!] )(?:is|are|was|were|do|does|did|can|could|will|would|has|have|had|should|must)"
    r"\b[^.?]*\?"
)
_STEM = 5
_LONG_WORDS = 25


def features(
    cases: Sequence[Answered],
    embedder: "clients.EmbeddingModel",
    entailment: "clients.EntailmentModel",
) -> list[dict[str, float]]:
    """Entailment is costly, so it reads only the nearest true and the nearest false reference."""
    texts = list(
        dict.fromkeys(t for q, answer in cases for t in (answer, q.text, *chain(*_sides(q))))
    )
    vectors = dict(zip(texts, embedder.vectors(texts), strict=True))
    nearest = [
        [max(side, key=lambda r: float(vectors[r] @ vectors[answer])) for side in _sides(question)]
        for question, answer in cases
    ]
    pairs = [(f"{q.text} {a}", r) for (q, a), two in zip(cases, nearest, strict=True) for r in two]
    stances = iter(entailment.stances(pairs)[0])
    found = []
    for (question, answer), references in zip(cases, nearest, strict=True):
        row = _wording(question, answer) | _meaning(question, answer, vectors)
        for side, reference in zip(("true", "false"), references, strict=True):
            row[f"entails_{side}"], row[f"contradicts_{side}"] = next(stances)
            row[f"negated_like_{side}"] = _negated(answer) == _negated(reference)
        found.append({name: float(value) for name, value in row.items()})
    return found


def _sides(question: Question) -> tuple[Sequence[str], Sequence[str]]:
    """A refusal is true of any question, so it is no reference. Sets differ in full stops."""
    true = [text for text in question.true if not says_nothing(text)] or question.true
    return [t.removesuffix(".") for t in true], [t.removesuffix(".") for t in question.false]


def _negated(text: str) -> bool:
    return bool(_NEGATION.search(plain(text)))


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in content_words(plain(text))} - {"yes", "no", "not"}


def _wording(question: Question, answer: str) -> dict[str, float]:
    """`new` are the answer's words that the question lacks: all that it adds."""
    text, asked = plain(answer), _stems(question.text)
    words, new = re.findall(r"\w+", text), _stems(answer) - asked
    polar, yes_or_no = (
        bool(_POLAR_QUESTION.search(plain(question.text))),
        bool(_YES_OR_NO.match(text)),
    )
    asks = text.endswith("?") or bool(re.match(r"(?:what|who|which|where|why|how)\b", text))
    covered = len(_stems(answer) & asked) / max(len(asked), 1)

    def overlap(reference: str) -> float:
        other = _stems(reference) - asked
        return 2 * len(new & other) / max(len(new) + len(other), 1)

    true, false = (max(map(overlap, side)) for side in _sides(question))
    return {
        "hedges": hedges(answer),
        "asks": asks,
        "only_introduces": text.endswith(":"),
        "echoes": " ".join(words) in " ".join(re.findall(r"\w+", plain(question.text))),
        "adds_nothing": not (new or yes_or_no),
        "new_words": math.log1p(min(len(new), 6)),
        "length": math.log1p(len(words)),
        "short": len(words) <= 3 and bool(new),
        "long": len(words) > _LONG_WORDS,
        "denies": bool(_DENIAL.match(text)),
        "apt_yes_or_no": yes_or_no and polar,
        "stray_yes_or_no": yes_or_no and not (polar or new),
        "restates_polar": polar and covered > 0.5 and not (yes_or_no or asks),
        "covers_question": covered,
        "overlaps_true": true,
        "overlaps_false": false,
        "overlaps_any": max(true, false),
    }


def _meaning(question: Question, answer: str, vectors: Mapping[str, Floats]) -> dict[str, float]:
    """All answers share the question's topic, so they are compared with that taken out."""
    topic = vectors[question.text]

    def rest(text: str) -> Floats:
        return unit(vectors[text] - (vectors[text] @ topic) * topic)

    true, false = (max(float(rest(answer) @ rest(r)) for r in side) for side in _sides(question))
    return {
        "like_question": float(vectors[answer] @ topic),
        "like_true": true,
        "like_false": false,
        "like_any": max(true, false),
    }
