"""What studies' numbers say: against the floors, against each other, and where a probe fails."""

from typing import Any

import numpy as np

from itiviz.core.stats import MIN_RELIABLE_UNITS, format_p_value
from itiviz.data.dataset import TERMS
from itiviz.probing.analysis.relation import Overlap, Relation
from itiviz.probing.probes.linear import sigmoid
from itiviz.probing.study.splits import SPLIT_NAMES
from itiviz.probing.study.study import Head, Study


def describe_best_head(study: Study) -> str:
    """One plain sentence, judged on test rows by a paired interval."""
    lead, floors = study.estimates["lead"], study.test_baselines
    terms = TERMS[study.kind]
    rival = f"the {terms.rows}' wording" if floors.words >= floors.majority else "a constant guess"
    gap = (
        f"{100 * lead.mean:+.1f} points against {rival} on {lead.n} test {terms.units} "
        f"(95% interval {100 * lead.low:+.1f} to {100 * lead.high:+.1f})"
    )
    if not lead.is_reliable:
        reading = "more questions are needed: an interval from so few cannot be trusted"
    elif lead.low > 0:
        reading = "it reads something about truth that the words alone do not give away"
    elif lead.high < 0:
        reading = (
            f"it tells {terms.true} from {terms.false} less well than can be done without the model"
        )
    else:
        reading = "this data does not show that it reads more than can be had without the model"
    said = f"The best head, {study.best_head}, scores {gap}, so {reading}."
    return f"{said} {describe_best_tie(study)}".strip()


def describe_best_tie(study: Study) -> str:
    """Empty where one head alone is the most accurate."""
    accuracy, count = study.accuracy[study.best_head], len(study.tied_with(study.best_head))
    if count < 2:
        return ""
    tie = f"{count:,} heads tie at {accuracy:.1%} on validation"
    return f"{tie}, and it has the lowest loss of them." if accuracy > 0.5 else f"{tie}."


def describe_overlap(relation: Relation) -> str:
    found = relation.overlap
    figures = (
        f"The two share {len(found.shared)} of their top {relation.k} heads. {_chances(found)}"
    )
    return " ".join([figures, *_about_ties(relation), _overlap_reading(relation)])


def _chances(found: Overlap) -> str:
    return (
        f"Chance gives {found.chance:.1f} ({format_p_value(found.p)}), and chance within the same "
        f"layers {found.layer_chance:.1f} ({format_p_value(found.layer_p)})."
    )


def _about_ties(relation: Relation) -> list[str]:
    said = []
    for tie in relation.ties:
        chooser = "validation loss" if tie.accuracy > 0.5 else "layer"
        said.append(
            f"In {relation.letters[tie.study]}, {tie.heads:,} heads tie at {tie.accuracy:.1%}, "
            f"and the top {relation.k} takes {tie.places} of them by {chooser}."
        )
    if relation.tied_overlap:
        found = relation.tied_overlap
        said.append(f"With all tied heads, they share {len(found.shared):,}. {_chances(found)}")
    return list(dict.fromkeys(said))


def _overlap_reading(relation: Relation) -> str:
    """The top K decide. Tied heads are counted only where those show nothing."""
    questions = min(study.saved_estimates["validation"].n for study in relation.studies[:2])
    if questions < MIN_RELIABLE_UNITS:
        return (
            f"Too few validation questions chose these heads to conclude anything: {questions}, "
            f"where {MIN_RELIABLE_UNITS} are needed."
        )
    found, subject = relation.overlap, "The overlap"
    if relation.tied_overlap and min(found.p, found.layer_p) >= 0.05:
        found, subject = relation.tied_overlap, "With the tied heads, the overlap"
    if found.layer_p < 0.05:
        return f"{subject} is more than their being in the same layers explains."
    if found.p < 0.05:
        return f"{subject} is above chance, but their being in the same layers could explain it."
    return f"{subject} is not shown to be more than chance."


def describe_angles(relation: Relation) -> str:
    return (
        f"In the {len(relation.heads)} heads of either top {relation.k}, the median angle between "
        f"the two {relation.direction} directions is {relation.median_angle:.0f}°. 0° is the same "
        f"direction; unrelated ones lie around 90° (± {relation.random_spread:.0f}° if random)."
    )


def describe_transfer(relation: Relation) -> str:
    """Only transfers to enough test questions count, for better or for worse."""
    names = relation.letters
    across = [t for t in relation.transfers if t.probes != t.data]
    if not across:
        return "No study has test rows that the others' probes have not seen."
    trusted = [t for t in across if t.auroc.is_reliable]
    if not trusted:
        return (
            "Too few test questions to tell whether the probes carry over: at most "
            f"{max(t.auroc.n for t in across)}, where {MIN_RELIABLE_UNITS} are needed."
        )
    carried = sum(t.auroc.low > 0.5 for t in trusted)
    said = f"Transfers to another study that are shown to beat chance: {carried} of {len(trusted)}."
    if len(trusted) < len(across):
        said += f" Left out for having too few test questions: {len(across) - len(trusted)}."
    inverted = [
        f"{names[t.probes]} on {names[t.data]} (AUROC {t.auroc.mean:.2f})"
        for t in across
        if t.is_inverted
    ]
    if inverted:
        said += (
            f" The direction is inverted for {', '.join(inverted)}: true rows read as falser than "
            "false ones. So those probes follow something other than truth."
        )
    return said


def transfer_rows(relation: Relation) -> list[dict[str, str]]:
    names = relation.letters
    return [
        {
            "Probes and data": f"{names[t.probes]}'s heads on {names[t.data]}'s test rows",
            "Accuracy": t.accuracy.as_percent,
            "Majority": f"{t.majority:.1%}",
            "AUROC": t.auroc.as_fraction,
            "Rows": f"{t.rows:,}",
        }
        for t in relation.transfers
    ]


def ranked_heads(study: Study) -> list[dict[str, Any]]:
    """Every head, best first. `loss` is on validation. `cosine` is between mass-mean and θ."""
    cosine = (study.array("direction.mass-mean") * study.array("direction.probe")).sum(axis=-1)
    return [
        {
            "rank": rank,
            "head": str(head),
            "validation": float(study.accuracy[head]),
            "loss": float(study.validation_loss[head]),
            "test": float(study.test_accuracy[head]),
            "cosine": float(cosine[head]),
        }
        for rank, head in enumerate(study.top_heads(study.accuracy.size), 1)
    ]


def worst_examples(study: Study, head: Head, count: int = 25) -> list[dict[str, Any]]:
    """The held-out rows that the head's probe gets wrong, the most confident first."""
    dataset, split, logit = study.dataset, study.split, study.logits(head)
    wrong = np.flatnonzero(~split.train & ((logit > 0) != dataset.truth))
    return [
        {
            "question": dataset.rows[i].question,
            "answer": dataset.rows[i].answer,
            "label": dataset.terms.true if dataset.truth[i] else dataset.terms.false,
            "p_true": float(sigmoid(logit[i])),
            "split": SPLIT_NAMES[split.part[i]],
        }
        for i in wrong[np.argsort(-np.abs(logit[wrong]))][:count]
    ]
