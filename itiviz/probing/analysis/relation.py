"""Do the same heads do two jobs? Studies of one model, compared. No model is loaded."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.core.stats import Estimate, auroc, bootstrap_mean
from itiviz.probing.probes.linear import gather_heads, mean_of_probes
from itiviz.probing.study.study import Head, Study

DEFAULT_K = 32
StoredDirection = Literal["mass-mean", "probe"]


@dataclass(frozen=True)
class Overlap:
    """`p` is the chance of sharing at least as many heads, were one top K drawn at random.

    Good heads crowd into the same layers, so the `layer_` figures draw within each layer.
    """

    shared: tuple[Head, ...]
    chance: float
    p: float
    layer_chance: float
    layer_p: float

    def record(self) -> dict[str, Any]:
        return {**asdict(self), "shared": list(map(str, self.shared))}


@dataclass(frozen=True)
class Tie:
    """More `heads` share one validation `accuracy` than a top K has `places` left for."""

    study: str
    accuracy: float
    heads: int
    places: int


@dataclass(frozen=True)
class Transfer:
    """One study's top K probes, averaged, on the test rows of a study. AUROC needs no threshold."""

    probes: str
    data: str
    rows: int
    accuracy: Estimate
    auroc: Estimate
    majority: float

    @property
    def is_inverted(self) -> bool:
        """Whether the probes are shown to read these true rows as the falser ones."""
        return self.auroc.is_reliable and self.auroc.high < 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Relation:
    """`tops` has each study's top K. `transfers` are between all, where test rows are unseen.

    The rest is about the first two. `angles` is (layer, head) in degrees. Where a top K ends
    within one of the `ties`, `tied_overlap` is the overlap with every tied head counted in.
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
        """What each study is called for short, by its id."""
        return dict(reversed([(s.id, chr(ord("A") + n)) for n, s in enumerate(self.studies)]))

    @property
    def difference(self) -> Floats:
        """(layer, head): the first's validation accuracy minus the second's."""
        return self.first.accuracy - self.second.accuracy

    @property
    def heads(self) -> tuple[Head, ...]:
        """Those in either top K."""
        return tuple(dict.fromkeys((*self.tops[0], *self.tops[1])))

    @property
    def median_angle(self) -> float:
        return float(np.median([self.angles[head] for head in self.heads]))

    @property
    def random_spread(self) -> float:
        """About 95% of the angles between random directions lie this near to 90°."""
        head_dim = self.first.array("weight").shape[-1]
        return float(np.degrees(np.arcsin(min(1, 1.96 / np.sqrt(head_dim)))))

    def record(self) -> dict[str, Any]:
        """Every figure, under the keys of `itiviz compare --json`."""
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
    first, second, *_ = studies
    if odd := next((study.model for study in studies if study.model != first.model), None):
        other = "another version of it" if first.model.name == odd.name else odd.name
        raise ItivizError(
            f"Heads can be compared only within one model. One study is of {first.model.name} "
            f"and one of {other}."
        )
    if direction not in ("mass-mean", "probe"):
        raise ItivizError(f"The direction must be mass-mean or probe, not {direction!r}.")
    limits.check_range("The number of studies", len(studies), 2, limits.COMPARED)
    k = min(DEFAULT_K, first.accuracy.size) if k is None else limits.whole_number("K", k)
    tops = tuple(top_heads(study, k) for study in studies)
    shared = overlap(tops[0], tops[1], first.accuracy.shape)
    cosine = (first.array(name := f"direction.{direction}") * second.array(name)).sum(axis=-1)
    found = (transfer(a, b, top) for a, top in zip(studies, tops, strict=True) for b in studies)
    angles = np.degrees(np.arccos(cosine.clip(-1, 1)))
    return Relation(tuple(studies), tops, direction, shared, angles, tuple(filter(None, found)))


def with_ties(relation: Relation) -> Relation:
    """For top K that were chosen by accuracy: the ties that they cut through."""
    ties, widened = [], []
    for study, top in zip(relation.studies[:2], relation.tops, strict=False):
        tied = study.tied_with(top[-1])
        places = len(set(tied) & set(top))
        if places < len(tied):
            ties.append(Tie(study.id, float(study.accuracy[top[-1]]), len(tied), places))
        widened.append(tuple(dict.fromkeys((*top, *tied))))
    if not ties:
        return relation
    tied_overlap = overlap(widened[0], widened[1], relation.first.accuracy.shape)
    return replace(relation, ties=tuple(ties), tied_overlap=tied_overlap)


def overlap(first: tuple[Head, ...], second: tuple[Head, ...], shape: tuple[int, ...]) -> Overlap:
    """Both tests are exact: hypergeometric over all heads, and convolved over the layers."""
    from scipy.stats import hypergeom

    layers, heads = shape
    in_second = set(second)
    shared = tuple(head for head in first if head in in_second)
    a, b = (np.bincount([h.layer for h in top], minlength=layers) for top in (first, second))
    within = np.ones(1)
    for odds in hypergeom.pmf(np.arange(heads + 1), heads, a[:, None], b[:, None]):
        within = np.convolve(within, odds)
    return Overlap(
        shared,
        chance=len(first) * len(second) / (layers * heads),
        p=float(hypergeom.sf(len(shared) - 1, layers * heads, len(first), len(second))),
        layer_chance=float(a @ b / heads),
        layer_p=min(1.0, float(within[len(shared) :].sum())),
    )


def transfer(source: Study, target: Study, heads: tuple[Head, ...]) -> Transfer | None:
    """Questions that the source was fitted or chosen on are left out, and so are their twins."""
    dataset = target.dataset
    seen = {row.group.casefold() for row in compress(source.dataset.rows, source.split.seen)}
    known = dataset.units[[row.group.casefold() in seen for row in dataset.rows]]
    rows = target.split.test & (source.id == target.id or ~np.isin(dataset.units, known))
    truth, units = dataset.truth[rows], dataset.units[rows]
    if len(set(truth)) < 2:
        return None
    probe = mean_of_probes(source, heads)
    x = gather_heads(
        lambda layer: target.activations.read(layer, rows=np.flatnonzero(rows)), probe.heads
    )
    logit = probe.logit(x)
    return Transfer(
        probes=source.id,
        data=target.id,
        rows=len(truth),
        accuracy=bootstrap_mean((logit > 0) == truth, units),
        auroc=auroc(logit, truth, units),
        majority=float(max(truth.mean(), 1 - truth.mean())),
    )
