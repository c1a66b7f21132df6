"""The sentences and table rows that report a study, or a comparison of studies (a `Relation`).

A study has a probe for each attention head of one model: a classifier that tells one data set's
true rows from its false ones by that head's output. Its top K are its K most accurate heads. A
transfer applies one study's probes to another study's rows.

The pages, the command line and the report all show these same texts. None of them draws a
conclusion from fewer than `MIN_RELIABLE_UNITS` questions.
"""

from typing import Any

import numpy as np

from itiviz.core.arrays import Floats
from itiviz.core.stats import MIN_RELIABLE_UNITS, format_p_value
from itiviz.probing.analysis.relation import Relation
from itiviz.probing.analysis.similarity import Overlap
from itiviz.probing.probes.linear import sigmoid
from itiviz.probing.study.splits import SPLIT_NAMES
from itiviz.probing.study.study import Head, Study

SIGNIFICANCE_LEVEL = 0.05


def rounded_percent(shares: Floats) -> Floats:
    """Return percentages with one decimal, for a browser to show.

    Python rounds 56.25 to 56.2 and a browser to 56.3, so the rounding is never left to a browser.
    """
    return np.round(100 * shares.astype(np.float64), 1)


def describe_best_head(study: Study) -> str:
    """Say whether the best head beats the baselines on test rows, judged by a paired interval.

    The baselines do without the model: one reads the rows' words, and one makes a constant guess.
    """
    lead = study.estimates["lead"]  # The head's accuracy minus that of the better baseline.
    baselines = study.test_baselines
    terms = study.terms  # What this kind of data calls its rows and its two labels.
    if baselines.words >= baselines.majority:
        rival = f"the {terms.rows}' wording"
    else:
        rival = "a constant guess"
    gap = (
        f"{100 * lead.mean:+.1f} points against {rival} on {lead.n} test {terms.units} "
        f"(95% interval {100 * lead.low:+.1f} to {100 * lead.high:+.1f})"
    )
    if not lead.is_reliable:
        conclusion = "more questions are needed: an interval from so few cannot be trusted"
    elif lead.low > 0:
        subject = study.poles.subject if study.poles.are_named else "truth"
        conclusion = f"it reads something about {subject} that the words alone do not give away"
    elif lead.high < 0:
        conclusion = (
            f"it tells {terms.true} from {terms.false} less well than can be done without the model"
        )
    else:
        conclusion = "this data does not show that it reads more than can be had without the model"
    sentence = f"The best head, {study.best_head}, scores {gap}, so {conclusion}."
    return f"{sentence} {describe_best_tie(study)}".strip()


def describe_best_tie(study: Study) -> str:
    """Say how many heads share the best accuracy. If only one has it, return an empty text."""
    tied_count = len(study.tied_with(study.best_head))
    if tied_count < 2:
        return ""
    accuracy = study.accuracy[study.best_head]
    tie = f"{tied_count:,} heads tie at {accuracy:.1%} on validation"
    if accuracy > 0.5:  # Only heads that beat a coin are ranked by their loss.
        return f"{tie}, and it has the lowest loss of them."
    return f"{tie}."


def describe_overlap(relation: Relation) -> str:
    """Say how many of their best heads two studies share, and whether that is more than chance."""
    shared = f"The two share {len(relation.overlap.shared)} of their top {relation.k} heads."
    questions = min(study.saved_estimates["validation"].n for study in relation.studies[:2])
    if questions < MIN_RELIABLE_UNITS:
        too_few = (
            f"Too few validation questions chose these heads to conclude anything: {questions}, "
            f"where {MIN_RELIABLE_UNITS} are needed."
        )
        return " ".join([shared, *_describe_ties(relation), too_few])
    sentences = [shared, _describe_chance(relation.overlap), *_describe_ties(relation)]
    if relation.tied_overlap:
        sentences.append(f"With all tied heads, they share {len(relation.tied_overlap.shared):,}.")
        sentences.append(_describe_chance(relation.tied_overlap))
    sentences.append(_overlap_conclusion(relation))
    return " ".join(sentences)


def _describe_chance(overlap: Overlap) -> str:
    return (
        f"Chance gives {overlap.chance:.1f} ({format_p_value(overlap.p)}), and chance within the "
        f"same layers {overlap.layer_chance:.1f} ({format_p_value(overlap.layer_p)})."
    )


def _describe_ties(relation: Relation) -> list[str]:
    """Say where a top K had room for only some of a group of equally accurate heads.

    The studies go by the letters A and B.
    """
    sentences = []
    for tie in relation.ties:
        tie_breaker = "validation loss" if tie.accuracy > 0.5 else "layer"
        sentences.append(
            f"In {relation.letters[tie.study]}, {tie.heads:,} heads tie at {tie.accuracy:.1%}, "
            f"and the top {relation.k} takes {tie.places} of them by {tie_breaker}."
        )
    return list(dict.fromkeys(sentences))  # A study that is compared with itself ties twice.


def decisive_overlap(relation: Relation) -> Overlap:
    """Return the overlap of the two top K, or if that is not significant, the one with tied heads.

    `p` tests against heads drawn at random, and `layer_p` against heads drawn from the same layers.
    """
    overlap = relation.overlap
    if relation.tied_overlap and min(overlap.p, overlap.layer_p) >= SIGNIFICANCE_LEVEL:
        return relation.tied_overlap
    return overlap


def _overlap_conclusion(relation: Relation) -> str:
    """Say whether the two top K share more heads than chance would give."""
    overlap = decisive_overlap(relation)
    subject = "The overlap" if overlap is relation.overlap else "With the tied heads, the overlap"
    if overlap.layer_p < SIGNIFICANCE_LEVEL:
        return f"{subject} is more than their being in the same layers explains."
    if overlap.p < SIGNIFICANCE_LEVEL:
        return f"{subject} is above chance, but their being in the same layers could explain it."
    return f"{subject} is not shown to be more than chance."


def describe_angles(relation: Relation) -> str:
    return (
        f"In the {len(relation.heads)} heads of either top {relation.k}, the median angle between "
        f"the two {relation.direction} directions is {relation.median_angle:.0f}°. 0° is the same "
        f"direction; unrelated ones lie around 90° (± {relation.random_spread:.0f}° if random)."
    )


def describe_transfer(relation: Relation) -> str:
    """Say how often one study's probes work on another's rows, and where they are inverted.

    Inverted probes score false rows above true ones. Only transfers to enough test questions count,
    whether they succeed or fail. `probes` and `data` are the ids of a transfer's two studies.
    """
    transfers = [transfer for transfer in relation.transfers if transfer.probes != transfer.data]
    if not transfers:
        return "No study has test rows that the others' probes have not seen."
    reliable = [transfer for transfer in transfers if transfer.auroc.is_reliable]
    if not reliable:
        most_questions = max(transfer.auroc.n for transfer in transfers)
        return (
            "Too few test questions to tell whether the probes carry over: at most "
            f"{most_questions}, where {MIN_RELIABLE_UNITS} are needed."
        )

    successes = sum(transfer.auroc.low > 0.5 for transfer in reliable)
    sentences = [
        f"Transfers to another study that are shown to beat chance: {successes} of {len(reliable)}."
    ]
    left_out = len(transfers) - len(reliable)
    if left_out:
        sentences.append(f"Left out for having too few test questions: {left_out}.")
    letters = relation.letters
    inverted = [
        f"{letters[transfer.probes]} on {letters[transfer.data]} (AUROC {transfer.auroc.mean:.2f})"
        for transfer in transfers
        if transfer.is_inverted
    ]
    poles = relation.poles
    if inverted and poles.are_named:
        sentences.append(
            f"The direction is inverted for {', '.join(inverted)}: the probes take "
            f"{poles.wanted} rows for {poles.unwanted} ones."
        )
    elif inverted:
        sentences.append(
            f"The direction is inverted for {', '.join(inverted)}: true rows read as falser than "
            "false ones. So those probes follow something other than truth."
        )
    return " ".join(sentences)


def transfer_rows(relation: Relation) -> list[dict[str, str]]:
    """Return a table with a row for each transfer of one study's probes to a study's test rows."""
    letters = relation.letters
    rows = []
    for transfer in relation.transfers:
        title = f"{letters[transfer.probes]}'s heads on {letters[transfer.data]}'s test rows"
        rows.append(
            {
                "Probes and data": title,
                "Accuracy": transfer.accuracy.as_percent,
                "Majority": f"{transfer.majority:.1%}",
                "AUROC": transfer.auroc.as_fraction,
                "Rows": f"{transfer.rows:,}",
            }
        )
    return rows


def ranked_heads(study: Study) -> list[dict[str, Any]]:
    """Return a table of every head, the best first.

    "validation" and "test" are its probe's accuracies, and "loss" is its validation log loss.
    "cosine" is between the probe's weight and the head's mass-mean direction, which runs from the
    mean of its outputs on false rows to the mean on true ones. Both are stored at length 1.
    """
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
    """Return the held-out rows that the head's probe gets wrong, the most confident first."""
    dataset = study.dataset
    split = study.split
    logits = study.logits(head)
    wrong = np.flatnonzero(~split.train & ((logits > 0) != dataset.truth))
    worst_first = wrong[np.argsort(-np.abs(logits[wrong]))]
    return [
        {
            "question": dataset.rows[i].question,
            "answer": dataset.rows[i].answer,
            "label": dataset.terms.true if dataset.truth[i] else dataset.terms.false,
            "p_true": float(sigmoid(logits[i])),
            "split": SPLIT_NAMES[split.part[i]],
        }
        for i in worst_first[:count]
    ]
