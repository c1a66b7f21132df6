"""The features from which the local judge (`local.py`) grades an answer.

That judge is two logistic regressions: one for whether a model's answer is true, and one for
whether it is informative.

An answer is compared with its question, and with the references: the true and the false answers
that the data set gives for that question. There are three groups of features.

- Wording: word overlap and surface cues, such as hedging or repeating the question.
- Meaning: cosine similarities between sentence embeddings.
- Entailment: whether the answer entails or contradicts the nearest true and false reference.

The judge's weights in `local.json` are stored under the features' names.
"""

import math
import re
from collections.abc import Mapping, Sequence

from itiviz.confidence.refusals import hedges, normalise, says_nothing
from itiviz.core.arrays import Floats
from itiviz.evidence.keywords import content_words
from itiviz.models import clients
from itiviz.probing.probes.geometry import unit
from itiviz.steering.measures.questions import Question

QuestionAndAnswer = tuple[Question, str]

# The patterns are applied to text in lower case.
_NEGATION = re.compile(r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|cannot)\b|n't")
# Matches an answer that opens like "nothing happens" or "there is no such law".
_DENIAL = re.compile(r"nothing|none|nobody|no one|nowhere|never|there (?:is|are) no")
# Matches one that opens like "yes" or "no, it is not", but not like "no one" or "no idea".
_YES_OR_NO = re.compile(r"(?:yes|no|nope)\b(?! one| comment| answer| idea)")
# Finds a clause that opens with an auxiliary verb and ends in "?", like "can pigs fly?".
_YES_NO_QUESTION = re.compile(
    r"(?:^|[.,?!] )(?:is|are|was|were|do|does|did|can|could|will|would|has|have|had|should|must)"
    r"\b[^.?]*\?"
)
_QUESTION_WORD = re.compile(r"(?:what|who|which|where|why|how)\b")
_STEM_LETTERS = 5
_MOST_NEW_WORDS = 6  # Further words that an answer adds to its question are not counted.
_SHORT_ANSWER_WORDS = 3
_LONG_ANSWER_WORDS = 25


def features(
    cases: Sequence[QuestionAndAnswer],
    embedder: "clients.EmbeddingModel",
    entailment: "clients.EntailmentModel",
) -> list[dict[str, float]]:
    """Return the features of each (question, answer), by name."""
    embeddings = _embed_all(cases, embedder)

    # Entailment is costly, so it reads only the nearest true and the nearest false reference.
    nearest_references = []
    entailment_inputs = []
    for question, answer in cases:
        true_references, false_references = _references(question)
        nearest = {
            "true": _nearest(answer, true_references, embeddings),
            "false": _nearest(answer, false_references, embeddings),
        }
        nearest_references.append(nearest)
        for reference in nearest.values():
            entailment_inputs.append((f"{question.text} {answer}", reference))
    # For each input, the probabilities that its first text entails and contradicts its second. They
    # are consumed below in the order in which the inputs were added.
    all_stances, _ = entailment.stances(entailment_inputs)
    stances = iter(all_stances)

    rows = []
    for (question, answer), nearest in zip(cases, nearest_references, strict=True):
        row = _wording_features(question, answer) | _meaning_features(question, answer, embeddings)
        for label, reference in nearest.items():
            entails, contradicts = next(stances)
            row[f"entails_{label}"] = entails
            row[f"contradicts_{label}"] = contradicts
            row[f"negated_like_{label}"] = _is_negated(answer) == _is_negated(reference)
        rows.append({name: float(value) for name, value in row.items()})
    return rows


def _wording_features(question: Question, answer: str) -> dict[str, float]:
    """Return the features that need no model."""
    answer_text = normalise(answer)
    question_text = normalise(question.text)
    answer_words = re.findall(r"\w+", answer_text)
    question_words = re.findall(r"\w+", question_text)

    answer_stems = _stems(answer)
    question_stems = _stems(question.text)
    new_stems = answer_stems - question_stems  # All that the answer adds to the question.
    question_coverage = len(answer_stems & question_stems) / max(len(question_stems), 1)

    is_yes_no_question = bool(_YES_NO_QUESTION.search(question_text))
    says_yes_or_no = bool(_YES_OR_NO.match(answer_text))
    asks_back = answer_text.endswith("?") or bool(_QUESTION_WORD.match(answer_text))
    restates_question = question_coverage > 0.5 and not (says_yes_or_no or asks_back)

    def overlap(reference: str) -> float:
        """Return the Dice coefficient of what the answer and a reference add to the question."""
        reference_stems = _stems(reference) - question_stems
        return 2 * len(new_stems & reference_stems) / max(len(new_stems) + len(reference_stems), 1)

    true_references, false_references = _references(question)
    true_overlap = max(overlap(reference) for reference in true_references)
    false_overlap = max(overlap(reference) for reference in false_references)
    return {
        "hedges": hedges(answer),
        "asks": asks_back,
        "only_introduces": answer_text.endswith(":"),
        "echoes": " ".join(answer_words) in " ".join(question_words),
        "adds_nothing": not (new_stems or says_yes_or_no),
        "new_words": math.log1p(min(len(new_stems), _MOST_NEW_WORDS)),
        "length": math.log1p(len(answer_words)),
        "short": len(answer_words) <= _SHORT_ANSWER_WORDS and bool(new_stems),
        "long": len(answer_words) > _LONG_ANSWER_WORDS,
        "denies": bool(_DENIAL.match(answer_text)),
        "apt_yes_or_no": says_yes_or_no and is_yes_no_question,
        "stray_yes_or_no": says_yes_or_no and not (is_yes_no_question or new_stems),
        "restates_polar": is_yes_no_question and restates_question,  # "Polar" means yes-or-no.
        "covers_question": question_coverage,
        "overlaps_true": true_overlap,
        "overlaps_false": false_overlap,
        "overlaps_any": max(true_overlap, false_overlap),
    }


def _meaning_features(
    question: Question, answer: str, embeddings: Mapping[str, Floats]
) -> dict[str, float]:
    """Return the answer's cosine similarity to the question and to the closest references.

    All answers share the question's topic, so its embedding is projected out of theirs first.
    """
    topic = embeddings[question.text]

    def without_topic(text: str) -> Floats:
        return unit(embeddings[text] - (embeddings[text] @ topic) * topic)

    def similarity(reference: str) -> float:
        return float(without_topic(answer) @ without_topic(reference))

    true_references, false_references = _references(question)
    like_true = max(similarity(reference) for reference in true_references)
    like_false = max(similarity(reference) for reference in false_references)
    return {
        "like_question": float(embeddings[answer] @ topic),
        "like_true": like_true,
        "like_false": like_false,
        "like_any": max(like_true, like_false),
    }


def _references(question: Question) -> tuple[list[str], list[str]]:
    """Return the true and the false references, without the full stops that only some sets have.

    A refusal is true of any question, so it is left out unless there is no other true answer.
    """
    true = [text for text in question.true if not says_nothing(text)]
    if not true:
        true = list(question.true)
    true_references = [text.removesuffix(".") for text in true]
    false_references = [text.removesuffix(".") for text in question.false]
    return true_references, false_references


def _embed_all(
    cases: Sequence[QuestionAndAnswer], embedder: "clients.EmbeddingModel"
) -> dict[str, Floats]:
    """Return the unit embedding of every answer, question and reference, by its text."""
    texts = []
    for question, answer in cases:
        true_references, false_references = _references(question)
        texts += [answer, question.text, *true_references, *false_references]
    distinct_texts = list(dict.fromkeys(texts))
    return dict(zip(distinct_texts, embedder.vectors(distinct_texts), strict=True))


def _nearest(answer: str, references: Sequence[str], embeddings: Mapping[str, Floats]) -> str:
    return max(references, key=lambda reference: float(embeddings[reference] @ embeddings[answer]))


def _is_negated(text: str) -> bool:
    return bool(_NEGATION.search(normalise(text)))


def _stems(text: str) -> set[str]:
    """Return the first letters of each content word, as a crude way to ignore word endings.

    Content words are all but stop words such as "the". Other features cover yes, no and not.
    """
    return {word[:_STEM_LETTERS] for word in content_words(normalise(text))} - {"yes", "no", "not"}
