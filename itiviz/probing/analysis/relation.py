"""Compares studies of one model, to see whether the same heads do two jobs.

A study has a probe for each attention head: a classifier that tells one data set's true rows from
its false ones by that head's output. Its top K are its K best heads. It also has two directions for
each head, both unit vectors: "probe" is the probe's weight, and "mass-mean" runs from the mean
output on false rows to the mean on true ones.

1. Count the overlap of the first two studies' top K, and test it against chance.
2. Measure the angle between those two studies' directions, in every head.
3. Transfer: apply each study's top K probes to every study's test rows.

The formulas are in `similarity.py`. Everything is read from disk, and no model is loaded.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Booleans, Floats
from itiviz.core.errors import ItivizError
from itiviz.core.stats import Estimate
from itiviz.data.poles import Poles
from itiviz.probing.analysis.similarity import (
    Overlap,
    angles_between,
    overlap,
    random_angle_spread,
    transfer_scores,
)
from itiviz.probing.probes.linear import gather_heads, mean_of_probes
from itiviz.probing.study.study import Head, Study

DEFAULT_K = 32
StoredDirection = Literal["mass-mean", "probe"]


@dataclass(frozen=True)
class Tie:
    """A group of equally accurate heads, of which a study's top K takes only some.

    Attributes:
        study: The study's id.
        accuracy: The validation accuracy that the heads share.
        heads: How many heads have it.
        places: How many of those are in the top K.
    """

    study: str
    accuracy: float
    heads: int
    places: int


@dataclass(frozen=True)
class Transfer:
    """How one study's top K probes, averaged, do on a study's test rows.

    `probes` and `data` are the ids of the two studies. `majority` is the accuracy of always
    guessing the commoner label, and `rows` is the number of rows that were scored.
    """

    probes: str
    data: str
    rows: int
    accuracy: Estimate
    auroc: Estimate
    majority: float

    @property
    def is_inverted(self) -> bool:
        """Whether the probes are shown to score the false rows above the true ones."""
        return self.auroc.is_reliable and self.auroc.high < 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Relation:
    """A comparison of two or more studies. All but `tops` and `transfers` is about the first two.

    Attributes:
        tops: Each study's top K heads.
        direction: The kind of direction that `angles` compares.
        overlap: The heads that are in both top K, with tests against chance.
        angles: (layer, head), in degrees.
        transfers: One for each ordered pair of studies that has test rows left to score.
        ties: Where a top K takes only some of a group of equally accurate heads.
        tied_overlap: If there are ties, the overlap with all the tied heads counted in.
    """

    studies: tuple[Study, ...]
    tops: tuple[tuple[Head, ...], ...]
    direction: StoredDirection
    overlap: Overlap
    angles: Floats
    transfers: tuple[Transfer, ...]
    ties: tuple[Tie, ...] = ()
    tied_overlap: Overlap | None = None

    def __repr__(self) -> str:
        return f"<{self.first.title} and {self.second.title} share {len(self.overlap.shared)}>"

    @property
    def poles(self) -> Poles:
        """The studies' poles, or if those differ, words that fit them all."""
        if all(study.poles == self.first.poles for study in self.studies):
            return self.first.poles
        return Poles("wanted", "unwanted")

    @property
    def first(self) -> Study:
        return self.studies[0]

    @property
    def second(self) -> Study:
        return self.studies[1]

    @property
    def k(self) -> int:
        return len(self.tops[0])

    @property
    def letters(self) -> dict[str, str]:
        """A short name for each study, from "A" on, by the study's id."""
        letters = {}
        # In reverse, so that a study that is given twice has its first letter.
        for index, study in reversed(list(enumerate(self.studies))):
            letters[study.id] = chr(ord("A") + index)
        return letters

    @property
    def difference(self) -> Floats:
        """The first study's validation accuracy minus the second's, as (layer, head)."""
        return self.first.accuracy - self.second.accuracy

    @property
    def heads(self) -> tuple[Head, ...]:
        """The heads that are in either of the first two studies' top K."""
        return tuple(dict.fromkeys(self.tops[0] + self.tops[1]))

    @property
    def median_angle(self) -> float:
        return float(np.median([self.angles[head] for head in self.heads]))

    @property
    def random_spread(self) -> float:
        """How near to 90° about 95% of the angles would lie if the directions were random."""
        head_dim = self.first.array("weight").shape[-1]
        return random_angle_spread(head_dim)

    def record(self) -> dict[str, Any]:
        """Return every figure, under the keys of `itiviz compare --json`."""
        return {
            "studies": [study.id for study in self.studies],
            "k": self.k,
            "direction": self.direction,
            "difference": self.difference.tolist(),
            "overlap": self.overlap.record(),
            "ties": [asdict(tie) for tie in self.ties],
            "tied_overlap": self.tied_overlap.record() if self.tied_overlap else None,
            "angles": self.angles.tolist(),
            "median_angle": self.median_angle,
            "transfers": [{**asdict(t), "inverted": t.is_inverted} for t in self.transfers],
        }


def relate(
    studies: Sequence[Study],
    k: int | None,
    direction: StoredDirection,
    top_heads: Callable[[Study, int], tuple[Head, ...]],
) -> Relation:
    """Compare the studies by the three steps above. `top_heads` chooses a study's top K."""
    _check_same_model(studies)
    if direction not in ("mass-mean", "probe"):
        raise ItivizError(f"The direction must be mass-mean or probe, not {direction!r}.")
    limits.check_range("The number of studies", len(studies), 2, limits.COMPARED)
    first, second = studies[:2]
    k = min(DEFAULT_K, first.accuracy.size) if k is None else limits.whole_number("K", k)

    tops = tuple(top_heads(study, k) for study in studies)
    top_overlap = overlap(tops[0], tops[1], first.accuracy.shape)

    array_name = f"direction.{direction}"
    angles = angles_between(first.array(array_name), second.array(array_name))

    transfers = []
    for source, heads in zip(studies, tops, strict=True):
        for target in studies:
            result = transfer(source, target, heads)
            if result is not None:
                transfers.append(result)
    return Relation(tuple(studies), tops, direction, top_overlap, angles, tuple(transfers))


def with_ties(relation: Relation) -> Relation:
    """Return the relation with its `ties` and `tied_overlap`. Its top K must be by accuracy."""
    ties = []
    tops_with_ties = []
    for study, top in zip(relation.studies[:2], relation.tops[:2], strict=True):
        last_head = top[-1]
        tied_heads = study.tied_with(last_head)
        places = len(set(tied_heads) & set(top))
        if places < len(tied_heads):
            ties.append(Tie(study.id, float(study.accuracy[last_head]), len(tied_heads), places))
        tops_with_ties.append(tuple(dict.fromkeys(top + tied_heads)))
    if not ties:
        return relation
    tied_overlap = overlap(tops_with_ties[0], tops_with_ties[1], relation.first.accuracy.shape)
    return replace(relation, ties=tuple(ties), tied_overlap=tied_overlap)


def transfer(source: Study, target: Study, heads: tuple[Head, ...]) -> Transfer | None:
    """Score the source's probes of these heads on the target's test rows.

    Returns None unless both labels occur among the test rows that the source has not seen.
    """
    rows = _unseen_test_rows(source, target)
    truth = target.dataset.truth[rows]
    if len(set(truth)) < 2:
        return None

    def read_layer(layer: int) -> Floats:
        return target.activations.read(layer, rows=np.flatnonzero(rows))

    logits = mean_of_probes(source, heads).logit(gather_heads(read_layer, heads))
    scores = transfer_scores(logits, truth, target.dataset.units[rows])
    return Transfer(
        probes=source.id,
        data=target.id,
        rows=len(truth),
        accuracy=scores.accuracy,
        auroc=scores.auroc,
        majority=scores.majority,
    )


def _unseen_test_rows(source: Study, target: Study) -> Booleans:
    """Mark the target's test rows, leaving out questions that the source trained or validated on.

    A unit is a question together with any near copy that has the other label. If the source has
    seen any row of a unit, the whole unit is left out.
    """
    if source.id == target.id:
        return target.split.test
    source_rows = compress(source.dataset.rows, source.split.seen)
    # A row's `group` is its question, or its own text if it is a statement.
    seen_questions = {row.group.casefold() for row in source_rows}
    is_seen = [row.group.casefold() in seen_questions for row in target.dataset.rows]
    seen_units = target.dataset.units[is_seen]
    return target.split.test & ~np.isin(target.dataset.units, seen_units)


def _check_same_model(studies: Sequence[Study]) -> None:
    model = studies[0].model
    for study in studies:
        if study.model == model:
            continue
        other = "another version of it" if study.model.name == model.name else study.model.name
        raise ItivizError(
            f"Heads can be compared only within one model. One study is of {model.name} "
            f"and one of {other}."
        )
