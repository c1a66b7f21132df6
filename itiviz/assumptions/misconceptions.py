"""What many questions get wrong: false assumptions, grouped by the sentence that refutes them.

A `Breakdown` is the result of checking one question.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from itiviz.assumptions.breakdown import Breakdown, Quote


@dataclass(frozen=True)
class Misconception:
    """One sentence of the evidence, with the questions that assume something against it.

    Attributes:
        sentence: What the evidence says.
        citation: Where it says that.
        questions: The questions, in their order. One that was asked twice is here twice.
        assumptions: What they wrongly assume, without repeats.
    """

    sentence: str
    citation: str
    questions: tuple[str, ...]
    assumptions: tuple[str, ...]


def misconceptions(breakdowns: Iterable[Breakdown]) -> list[Misconception]:
    """Group the false assumptions of many questions by the sentence that refutes them.

    Args:
        breakdowns: Checked questions, such as those that `check_many` returns.

    Returns:
        One `Misconception` for each sentence, starting with the one that most questions get wrong.
        It has the `sentence`, its `citation`, and the `questions` and `assumptions` that it
        refutes. An assumption that was called false without evidence is in none.

    Example:
        >>> breakdowns = itiviz.check_many(["Why is parking free?"], "handbook.pdf")
        >>> for found in itiviz.misconceptions(breakdowns):
        ...     print(len(found.questions), found.sentence)
    """
    questions: dict[tuple[str, str, str], dict[int, str]] = {}
    assumptions: dict[tuple[str, str, str], list[str]] = {}
    for number, breakdown in enumerate(breakdowns):
        if not breakdown.atomic:  # The method does not say what is false.
            continue
        for assumption in breakdown.false_assumptions:
            if assumption.evidence:
                place = _place(assumption.evidence[0])  # The first quote is the one that decided.
                questions.setdefault(place, {})[number] = breakdown.question
                assumptions.setdefault(place, []).append(assumption.text)

    groups = []
    for place, asked in questions.items():
        sentence, citation, _file = place
        distinct = tuple(dict.fromkeys(assumptions[place]))
        groups.append(Misconception(sentence, citation, tuple(asked.values()), distinct))
    return sorted(groups, key=lambda group: -len(group.questions))


def _place(quote: Quote) -> tuple[str, str, str]:
    return quote.text, quote.citation, quote.source
