"""What studies' numbers say: against the floors, against each other, and where a probe fails."""

from typing import Any

import numpy as np

from itiviz.core.stats import p_text
from itiviz.data.dataset import TERMS
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.probes.linear import sigmoid
from itiviz.probing.study.splits import SPLIT_NAMES
from itiviz.probing.study.study import Head, Study


def beyond_the_floors(study: Study) -> str:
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
    return f"The best head, {study.best_head}, scores {gap}, so {reading}."


def about_overlap(relation: Relation) -> str:
    found = relation.overlap
    if found.layer_p < 0.05:
        reading = "That is more than their being in the same layers explains."
    elif found.p < 0.05:
        reading = "That is above chance, but their being in the same layers could explain it."
    else:
        reading = "That is not shown to be more than chance."
    return (
        f"The two share {len(found.shared)} of their top {relation.k} heads. Chance gives "
        f"{found.chance:.1f} ({p_text(found.p)}), and chance within the same layers "
        f"{found.layer_chance:.1f} ({p_text(found.layer_p)}). {reading}"
    )


def about_angles(relation: Relation) -> str:
    return (
        f"In the {len(relation.heads)} heads of either top {relation.k}, the median angle between "
        f"the two {relation.direction} directions is {relation.median_angle:.0f}°. 0° is the same "
        f"direction; unrelated ones lie around 90° (± {relation.random_spread:.0f}° if random)."
    )


def about_transfer(relation: Relation) -> str:
    names = relation.letters
    across = [t for t in relation.transfers if t.probes != t.data]
    if not across:
        return "No study has test rows that the others' probes have not seen."
    carried = sum(t.auroc.low > 0.5 and t.auroc.is_reliable for t in across)
    said = f"Transfers to another study that are shown to beat chance: {carried} of {len(across)}."
    if few := sum(not t.auroc.is_reliable for t in across):
        said += f" For {few}, there are too few test questions to trust the interval."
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
    """Every head, best first. `cosine` is between its mass-mean direction and θ."""
    cosine = (study.array("direction.mass-mean") * study.array("direction.probe")).sum(axis=-1)
    return [
        {
            "rank": rank,
            "head": str(head),
            "validation": float(study.accuracy[head]),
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
