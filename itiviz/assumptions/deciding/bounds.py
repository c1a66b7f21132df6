"""Telling when an amount keeps to a limit that the evidence sets.

The verifier takes two different numbers for a contradiction. So it answers "Can I return it after
10 days?" with no, where the evidence says "within 30 days". Such a no is withheld.
"""

import re
from dataclasses import replace

from itiviz.assumptions.breakdown import Assumption

_AMOUNT = r"\d[\d,]*(?:\.\d+)?"
_CURRENCY = r"[$£€]?"
_UPPER_LIMIT = re.compile(
    rf"\b(?:within|up to|under|below|at most|(?:less|fewer|no more) than|maximum of) "
    rf"{_CURRENCY}({_AMOUNT})",
    re.IGNORECASE,
)
_LOWER_LIMIT = re.compile(
    rf"\b(?:above|over|at least|(?<!no )more than|minimum of) {_CURRENCY}({_AMOUNT})", re.IGNORECASE
)


def without_doubtful_no(asked: Assumption) -> Assumption:
    """Leave a yes/no question unverified if it was refuted by a limit that its amount keeps to."""
    if asked.verdict == "false" and asked.evidence and _keeps_to_limit(asked):
        return replace(Assumption(asked.text), evidence=asked.evidence, basis=asked.basis)
    return asked


def _keeps_to_limit(asked: Assumption) -> bool:
    quote = asked.evidence[0].text
    for amount in _values(re.findall(_AMOUNT, asked.text)):
        if any(amount < limit for limit in _values(_UPPER_LIMIT.findall(quote))):
            return True
        if any(amount > limit for limit in _values(_LOWER_LIMIT.findall(quote))):
            return True
    return False


def _values(amounts: list[str]) -> list[float]:
    return [float(amount.replace(",", "")) for amount in amounts]
