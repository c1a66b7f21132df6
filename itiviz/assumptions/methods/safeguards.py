"""Two checks on the built-in decomposer, the small model that lists a question's assumptions.

One looks for a false assumption that it left out, and the other for one that it made up. Both ask
the validator, an entailment model, whose `stance` is its probabilities that one text supports and
contradicts another. The thresholds were chosen on the development and validation messages in
benchmarks/documents.

A `Case` is the user's message (`case.question`) with its models and evidence, and a `Breakdown` is
the result of checking it so far.
"""

import re
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.decomposing.overlap import locate_assumption, new_lemmas
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.ranking import evidence_text

# Captures an open question, from its question word to the end of the sentence. In "I am new, so
# where is the pool?" that is "where is the pool?".
_OPEN_QUESTION = re.compile(
    r"(?:^|[,;:] |\b(?:so|but) )((?:how|what|when|where|which|who|why)(?:abouts|['’]?s)?\b.*)",
    re.IGNORECASE,
)
# The asker speaks of themselves. "im" and "ive" are "I'm" and "I've" without the apostrophe.
_PERSONAL = re.compile(r"\b(?:i|im|ive|my|we|our)\b", re.IGNORECASE)
_CLEAR_CONTRADICTION = 0.9
_NO_SUPPORT = 0.02


def find_refuted_clause(case: Case, breakdown: Breakdown) -> Assumption | None:
    """Find an open question in the message whose premise the evidence clearly rules out.

    Only a clause with words that no assumption has is tried. It is judged in its own words, without
    being rewritten as a statement.
    """
    assumed_text = " ".join(assumption.text for assumption in breakdown.assumed)
    for sentence in split_sentences(case.question):
        open_question = _OPEN_QUESTION.search(sentence)
        if open_question is None:
            continue
        clause = open_question[1]
        if new_lemmas(clause, assumed_text) and _is_clearly_contradicted(case, clause):
            assumption = case.validate(locate_assumption(clause, case.question, implicit=False))
            if assumption.verdict == "false":
                # `whole` marks a claim that was not split into parts. The first quote decided.
                return replace(assumption, whole=True, correction=assumption.evidence[0].text)
    return None


def _is_clearly_contradicted(case: Case, clause: str) -> bool:
    matches = case.retrieval.relevant(clause, case.config.k)
    if not matches or not _safeguards_apply(case):
        return False
    stance = case.validator.stance(evidence_text(matches), clause)
    return stance.contradicts > _CLEAR_CONTRADICTION


def is_made_up(case: Case, assumption: Assumption) -> bool:
    """Whether an assumption that was judged false does not follow from the message at all.

    From someone's own story, the decomposer can draw a false rule that they never meant.
    """
    if assumption.verdict != "false":
        return False
    if not _PERSONAL.search(case.question) or not _safeguards_apply(case):
        return False
    return case.validator.stance(case.question, assumption.text).supports < _NO_SUPPORT


def _safeguards_apply(case: Case) -> bool:
    uses_built_in_decomposer = case.user_assumptions is None and case.decomposer.name == TUNED
    return uses_built_in_decomposer and case.validator.is_entailment
