"""Two checks on the small decomposer: for what it left out, and for what it made up.

Their bars were chosen on the development and validation messages.
"""

import re
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption, Breakdown
from itiviz.assumptions.case import Case
from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.decomposing.marks import marked, new_roots
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.ranking import joined

_OPEN_QUESTION = re.compile(
    r"(?:^|[,;:] |\b(?:so|but) )((?:how|what|when|where|which|who|why)(?:abouts|['’]?s)?\b.*)",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:i|im|ive|my|we|our)\b", re.IGNORECASE)
_CONTRADICTED, _UNSAID = 0.9, 0.02


def _applies(case: Case) -> bool:
    return case.given is None and case.decomposer.name == TUNED and case.validator.is_entailment


def refuted_clause(case: Case, state: Breakdown) -> Assumption | None:
    """An open question, with words that no assumption has, which the evidence plainly rules out."""
    covered = " ".join(each.text for each in state.assumed)
    clauses = [m[1] for s in split_sentences(case.question) if (m := _OPEN_QUESTION.search(s))]
    for clause in clauses:
        matches = new_roots(clause, covered) and case.retrieval.relevant(clause, case.config.k)
        if not (matches and _applies(case)):
            continue
        if case.validator.stance(joined(matches), clause).contradicts > _CONTRADICTED:
            judged = case.validate(marked(clause, case.question, implicit=False))
            if judged.verdict == "false":
                return replace(judged, whole=True, correction=judged.evidence[0].text)
    return None


def is_made_up(case: Case, judged: Assumption) -> bool:
    """From someone's own story the decomposer can draw a false rule that they never meant."""
    if not (judged.verdict == "false" and _PERSONAL.search(case.question) and _applies(case)):
        return False
    return case.validator.stance(case.question, judged.text).supports < _UNSAID
