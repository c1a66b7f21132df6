"""Says what a study, or a comparison of studies, has found, for a reader who is new to the field.

A study has a probe for each attention head of one model: a classifier that tells true from false by
that head's output. `summaries.py` has the same findings with their intervals and p-values. Like
those, these draw no conclusion from fewer than `MIN_RELIABLE_UNITS` questions.
"""

from typing import NamedTuple

from itiviz.core.stats import MIN_RELIABLE_UNITS
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.analysis.summaries import SIGNIFICANCE_LEVEL, decisive_overlap
from itiviz.probing.study.study import Study

_TOO_FEW = "Too few questions to tell"


class Finding(NamedTuple):
    """A short answer, and a sentence or two that give its grounds."""

    answer: str
    grounds: str


def best_head(study: Study) -> Finding:
    """Say how well the best head does on test rows, and whether that takes the model at all."""
    terms = study.terms
    head = study.best_head
    answer = (
        f"The best head, {head}, tells {terms.true} from {terms.false} in "
        f"{study.test_accuracy[head]:.1%} of fresh {terms.rows}."
    )
    baselines = study.test_baselines
    grounds = (
        f"Guessing gets {baselines.majority:.0%}, and going by the words without the model "
        f"gets {baselines.words:.0%}."
    )
    if study.kind == "premise":
        grounds = f"A flawed question assumes something false. {grounds}"
    lead = study.estimates["lead"]  # The head's accuracy minus the better of those two.
    if not lead.is_reliable:
        grounds += f" With only {lead.n} fresh {terms.units}, any of this may be luck."
    elif lead.low <= 0:
        grounds += " So the head is not shown to do better than that."
    return Finding(answer, grounds)


def same_heads(relation: Relation) -> Finding:
    """Say whether two studies' best heads are the same ones."""
    overlap = relation.overlap
    grounds = (
        f"They share {len(overlap.shared)} of their best {relation.k} heads. "
        f"Luck alone would give about {overlap.chance:.0f}."
    )
    questions = min(study.saved_estimates["validation"].n for study in relation.studies[:2])
    if questions < MIN_RELIABLE_UNITS:
        reason = f"But only {questions} questions chose them, and {MIN_RELIABLE_UNITS} are needed."
        return Finding(_TOO_FEW, f"{grounds} {reason}")
    decisive = decisive_overlap(relation)
    if decisive is not overlap:
        grounds += f" Counting heads that tie, they share {len(decisive.shared):,}."
    if decisive.layer_p < SIGNIFICANCE_LEVEL:
        return Finding("More than by luck", grounds)
    if decisive.p < SIGNIFICANCE_LEVEL:
        return Finding("The same layers, at least", grounds)
    return Finding("No more than by luck", grounds)


def same_direction(relation: Relation) -> Finding:
    """Say how far apart the two studies' directions from false to true are."""
    return Finding(
        f"{relation.median_angle:.0f}° apart",
        f"Each study finds a direction from {relation.poles.unwanted} to {relation.poles.wanted} "
        "inside a head. This is the typical angle between the two: 0° is the same, and 90° is "
        "unrelated.",
    )


def carries_over(relation: Relation) -> Finding:
    """Say whether the probes of one study tell true from false in the data of another."""
    transfers = [
        transfer
        for transfer in relation.transfers
        if transfer.probes != transfer.data and transfer.auroc.is_reliable
    ]
    if not transfers:
        return Finding(
            _TOO_FEW, f"It takes {MIN_RELIABLE_UNITS} questions that the other study has not seen."
        )
    successes = sum(transfer.auroc.low > 0.5 for transfer in transfers)
    grounds = (
        "What one study learned was tried on another's questions. It beat guessing in "
        f"{successes} of {len(transfers)} such tries."
    )
    if any(transfer.is_inverted for transfer in transfers):
        both = f"{relation.poles.wanted} and {relation.poles.unwanted}"
        return Finding("It can mislead", f"{grounds} At least once it had {both} reversed.")
    if successes == len(transfers):
        return Finding("Yes", grounds)
    return Finding("In part" if successes else "Not shown", grounds)
