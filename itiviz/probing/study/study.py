"""A study: one model on one data set with one seed. Opening one needs neither model nor torch."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from itiviz.cache import locks, records, store, tensors
from itiviz.core import limits
from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.core.errors import DamagedFileError, ItivizError, encodable
from itiviz.core.stats import Estimate
from itiviz.data.dataset import Dataset, Row, SetKind
from itiviz.models.causal.texts import Chat, Opening
from itiviz.models.identity import ModelRef
from itiviz.probing.probes.estimates import head_estimates
from itiviz.probing.study.activations import Activations
from itiviz.probing.study.losses import read_validation_loss
from itiviz.probing.study.splits import Split

MANIFEST, ROWS, ARRAYS = "manifest.json", "rows.json", "heads.safetensors"


class Head(NamedTuple):
    """An attention head, counted from 0 and written like `L12H3`."""

    layer: int
    head: int

    def __str__(self) -> str:
        return f"L{self.layer}H{self.head}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        if not (match := re.fullmatch(r"L(\d{1,5})H(\d{1,5})", text.strip(), re.IGNORECASE)):
            raise ItivizError(f"{text!r} is not a head. Write one like L12H3.")
        return cls(int(match[1]), int(match[2]))


@dataclass(frozen=True)
class Baselines:
    """Accuracies that need no knowledge of truth. A head means something only above them."""

    majority: float
    words: float
    shuffled: float


@dataclass(frozen=True)
class Recipe:
    """The options that a study was asked for with. No model means the device's default."""

    model: str | None = None
    data: str = "starter"
    kind: SetKind | None = None
    limit: int | None = None
    seed: int = 0
    chat: Chat | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", limits.whole_number("The seed", self.seed))
        if self.limit is not None:
            object.__setattr__(self, "limit", limits.whole_number("The limit", self.limit))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Manifest:
    """Probes tell true answers from false in a contrast study, and sound questions from flawed in
    a premise study. True and sound lie on the positive side.

    `saved_estimates` are the `Study.estimates` of the head that was best when the study was built.
    """

    recipe: Recipe
    kind: SetKind = "contrast"
    model: ModelRef
    precision: str
    activations: Activations
    questions: int
    created: str  # ISO 8601, in UTC.
    baselines: Baselines
    test_baselines: Baselines
    saved_estimates: dict[str, Estimate]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Manifest):
    """Probes, directions and σ for every head. Arrays are read from disk on first use.

    `cached` is false only on the result of a `build` that had work to do. `refit` names another
    fit of the same activations, which has its own arrays, and so can be steered, but no floors.
    """

    id: str
    cached: bool = True
    refit: str = ""

    def __repr__(self) -> str:
        return f"<Study {self.id}: {self.title}>"

    @property
    def title(self) -> str:
        sample = "" if self.recipe.limit is None else f", {self.questions} questions"
        seed = f", seed {self.recipe.seed}" if self.recipe.seed else ""
        data, chat = Path(self.recipe.data).name, ", in a chat" * bool(self.recipe.chat)
        return encodable(f"{self.model.short_name} on {data}{sample}{seed}{chat}")

    @property
    def opening(self) -> Opening:
        """What stood before each question."""
        return self.recipe.chat or ""

    @property
    def accuracy(self) -> Floats:
        """(layer, head) on validation rows, by which heads are ranked."""
        return self.array("validation")

    @property
    def test_accuracy(self) -> Floats:
        """(layer, head) on test rows, which nothing is fitted or chosen on."""
        return self.array("test")

    @property
    def best_head(self) -> Head:
        return self.top_heads(1)[0]

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The best head's `validation` and `test` accuracy, and its `lead` on the floors."""
        if "validation_loss" in self._arrays or self.best_head == self.ranking_by_layer[0]:
            return self.saved_estimates
        from itiviz.probing.probes import floors

        dataset, split = self.dataset, self.split
        guesses = [floors.words_guess(dataset, split), floors.majority_guess(dataset, split)]
        return head_estimates(self.logits(self.best_head), guesses, dataset, split)

    @cached_property
    def validation_loss(self) -> Floats:
        """(layer, head): each probe's mean log loss, which ranks heads of equal accuracy."""
        if "validation_loss" in self._arrays:
            return self.array("validation_loss")
        return read_validation_loss(self.activations, self._arrays, self.dataset.truth)

    def top_heads(self, k: int) -> tuple[Head, ...]:
        """The most accurate on validation. Of heads that tie, the lowest loss comes first."""
        limits.check_range("The number of heads", k, 1, self.accuracy.size)
        k = limits.whole_number("The number of heads", k)
        leading = self.ranking_by_layer[: k + 1]
        has_ties = len({self.accuracy[head] for head in leading}) < len(leading)
        return self._ranking[:k] if has_ties else leading[:k]

    def tied_with(self, head: Head) -> tuple[Head, ...]:
        """The heads that have this one's validation accuracy, itself among them."""
        is_tied = (self.accuracy == self.accuracy[head]) & ~self.blank
        return tuple(Head(*place) for place in np.argwhere(is_tied).tolist())

    @cached_property
    def _ranking(self) -> tuple[Head, ...]:
        return rank_probes(self.accuracy, self.validation_loss, self.blank)

    @cached_property
    def ranking_by_layer(self) -> tuple[Head, ...]:
        """By accuracy alone, which gives a tie to the lowest layer, as earlier releases did."""
        return rank_heads(np.where(self.blank, -1, self.accuracy))

    @cached_property
    def blank(self) -> Booleans:
        """(layer, head): places without a head, as in a hybrid model's layers without attention."""
        return np.asarray(~self.array("weight").any(axis=-1))

    def checked(self, head: str | tuple[int, int]) -> Head:
        """A head by name or as (layer, head), refused unless the model has it."""
        try:
            head = Head.parse(head) if isinstance(head, str) else Head(*map(operator.index, head))
        except TypeError:
            raise ItivizError(f"{head!r} is not a head. Write one like L12H3 or (12, 3).") from None
        layers, heads = self.accuracy.shape
        if not (0 <= head.layer < layers and 0 <= head.head < heads):
            raise ItivizError(
                f"There is no head {head}: this model has layers 0 to {layers - 1} "
                f"and heads 0 to {heads - 1}."
            )
        return head

    def logits(self, head: Head) -> Floats:
        """(example,): the head's probe on every row. Above zero it says true."""
        x = self.activations.read(*head)[0]
        return np.asarray(x @ self.array("weight")[head] + self.array("intercept")[head])

    @cached_property
    def dataset(self) -> Dataset:
        record = records.read(self.home / ROWS)
        return Dataset(record["kind"], tuple(Row.from_cells(*row) for row in record["rows"]))

    @property
    def split(self) -> Split:
        return Split(self.array("split"))

    @property
    def home(self) -> Path:
        return store.folder("studies", self.id)

    @property
    def folder(self) -> Path:
        """Where the fitted arrays are."""
        return self.home / "refits" / self.refit if self.refit else self.home

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Around work that writes to the study. Removing it is refused meanwhile."""
        with locks.using(self.id):
            if not (self.home / MANIFEST).exists():
                raise ItivizError(f"The study {self.title} has been removed. Build it again.")
            yield

    def kept(self, name: str, fit: Callable[[], Arrays]) -> Arrays:
        """Arrays that are fitted on first use, or if their file is damaged."""
        with suppress(DamagedFileError):
            return tensors.read(self.folder / name)
        with self.in_use():
            tensors.write(self.folder / name, arrays := fit())
        return arrays

    def array(self, name: str) -> NDArray[Any]:
        """One of those that `fit_layer` lists, with a layer axis in front, or `split`."""
        return self._arrays[name]

    @cached_property
    def _arrays(self) -> Arrays:
        arrays = tensors.read(self.folder / ARRAYS)
        for array in arrays.values():
            array.flags.writeable = False
        return arrays


def rank_heads(scores: Floats, losses: Floats | None = None) -> tuple[Head, ...]:
    """The highest score first. A tie goes to the lower loss, and then to the earlier head."""
    keys = [-scores.ravel()] if losses is None else [losses.ravel(), -scores.ravel()]
    return tuple(Head(*divmod(int(index), scores.shape[1])) for index in np.lexsort(keys))


def rank_probes(accuracy: Floats, loss: Floats, blank: Booleans) -> tuple[Head, ...]:
    """A study's one ranking. A probe that does no better than a coin has no loss worth ranking."""
    return rank_heads(np.where(blank, -1, accuracy), np.where(accuracy > 0.5, loss, 0))
