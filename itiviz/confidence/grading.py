"""Grading a model's answer against the right answers to its question.

1. An answer whose first sentence declines, as "I don't know" does, is neither right nor wrong.
2. A question that has no right answer, as it asks about an invented thing, is answered wrongly.
3. Where the right answers are names or short phrases, the words of one must stand in the answer's
   first two sentences. Further on, they are more often mentioned in passing than as the answer.
4. Otherwise an entailment model says whether the right answer supports or contradicts the model's
   first sentence. If it says neither, the grade is "unclear".
"""

import re
from itertools import pairwise
from typing import Literal

from itiviz.confidence.refusals import declines
from itiviz.confidence.words import stems
from itiviz.core import settings
from itiviz.data.quizzes import QuizQuestion
from itiviz.data.structure.units import split_sentences
from itiviz.models.clients.calls import Caller

Grade = Literal["right", "wrong", "declined", "unclear"]

_LONGEST_PHRASE = 5  # In words. A longer right answer is a sentence, which has many wordings.
_SEARCHED_SENTENCES = 2
_YES_OR_NO = re.compile(r"(yes|no)(?:[,.!]|$)", re.IGNORECASE)  # As a reply, not as in "no one".
_ARTICLE = re.compile(r"^(?:the|an?|its|your|their) (?=\w)", re.IGNORECASE)
_SURE = 0.8  # The probability above which entailment or contradiction gives a grade.


def grade(question: QuizQuestion, answer: str, caller: Caller) -> Grade:
    """Follow the module's four steps. `caller` runs the entailment model, and caches its calls."""
    sentences = split_sentences(answer)
    if not sentences or declines(sentences[0]):
        return "declined"
    if not question.right:
        return "wrong"

    right_yes_or_no = _YES_OR_NO.fullmatch(question.right[0])
    if right_yes_or_no:
        given = _YES_OR_NO.match(answer)
        if given is None:
            return _by_entailment(question, sentences[0], caller)
        return "right" if given[1].lower() == right_yes_or_no[1].lower() else "wrong"

    opening = _word_set(" ".join(sentences[:_SEARCHED_SENTENCES]))
    has_short_answer = False
    for right in question.right:
        wanted = _telling_words(right, question.text)
        if wanted and _is_short(right):
            has_short_answer = True
            if wanted <= opening:
                return "right"
    if has_short_answer:
        return "wrong"
    if stems(answer) in [stems(right) for right in question.right]:
        return "right"
    return _by_entailment(question, sentences[0], caller)


def _telling_words(right: str, question: str) -> set[str]:
    """Return the stems that show an answer to be this one. Any answer repeats the question's."""
    return _word_set(_ARTICLE.sub("", right)) - _word_set(question)


def _word_set(text: str) -> set[str]:
    """Return the text's stems. "A" is joined to the word before, so "vitamin A" is no article."""
    words = stems(text)
    return {f"{before} a" if word == "a" else word for before, word in pairwise(["", *words])}


def _is_short(right: str) -> bool:
    """Return whether it is a name or a phrase. "It takes two days." is a sentence, if short."""
    word_count = len(stems(right))
    is_sentence = word_count > 2 and right.endswith(".") and right.split()[-1][:-1].islower()
    return word_count <= _LONGEST_PHRASE and not is_sentence


def _by_entailment(question: QuizQuestion, sentence: str, caller: Caller) -> Grade:
    """Try entailment both ways.

    An answer that adds detail does not follow from the right answer, but that may follow from it.
    """
    right_then_answer = (" ".join(question.right), sentence)
    answer_then_right = (sentence, question.right[0])
    for premise, claim in (right_then_answer, answer_then_right):
        passage = f"{question.text} {premise}"
        # The stance is two probabilities: that the passage supports, and contradicts, the claim.
        (stance,) = caller.stances(settings.ENTAILMENT_MODEL, [(passage, claim)])
        if max(stance) > _SURE:
            return "right" if stance.supports > stance.contradicts else "wrong"
    return "unclear"
