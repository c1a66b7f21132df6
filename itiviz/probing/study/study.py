"""A study: a linear probe for every attention head of one model, on one data set with one seed.

A probe is a logistic regression that reads one head's activation, which is its output at a text's
last token. In a "contrast" study it tells true answers from false ones. In a "premise" study it
tells sound questions from those that assume something false. True and sound are the positive class.

`building.py` makes a study, and `saved.py` opens one, which needs neither the model nor torch.
`old_studies` fills in what studies from earlier releases lack.
"""

import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from itiviz.cache import kinds, locks, store
from itiviz.cache.entry import Entry
from itiviz.cache.kinds import Kind
from itiviz.core import limits
from itiviz.core.arrays import Arrays, Booleans, Floats
from itiviz.core.errors import ItivizError, encodable
from itiviz.core.stats import Estimate
from itiviz.data.dataset import DataKind, Dataset, Row, SetKind, Terms, terms_of
from itiviz.data.poles import TRUTH, Poles
from itiviz.migration import studies as old_studies
from itiviz.models.causal.texts import Chat, Opening
from itiviz.models.identity import ModelRef
from itiviz.probing.probes.estimates import head_estimates
from itiviz.probing.study.activations import Activations
from itiviz.probing.study.splits import Split

# The three files that a build writes to the study's folder.
MANIFEST = "manifest.json"
ROWS = "rows.json"
ARRAYS = "heads.safetensors"
# The folder in which a build from a quiz keeps the model's answers until the study is complete.
UNFINISHED_ANSWERS = "answers"


def study_file(study_id: str, name: str) -> Entry:
    """Return the cache entry of a study's MANIFEST, ROWS or ARRAYS."""
    return Entry.at(kinds.STUDIES, study_id, name)


class Head(NamedTuple):
    """An attention head, counted from 0 and written like `L12H3`. Arrays take it as an index."""

    layer: int
    head: int

    def __str__(self) -> str:
        return f"L{self.layer}H{self.head}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        match = re.fullmatch(r"L(\d{1,5})H(\d{1,5})", text.strip(), re.IGNORECASE)
        if match is None:
            raise ItivizError(f"{text!r} is not a head. Write one like L12H3.")
        return cls(int(match[1]), int(match[2]))


@dataclass(frozen=True)
class Baselines:
    """Accuracies that need no knowledge of truth. A head means something only above them.

    Attributes:
        majority: The accuracy of always guessing the commoner label.
        words: That of a classifier that guesses the label from the words of the text alone.
        shuffled: That of the luckiest head, when probes are fitted to shuffled labels.
    """

    majority: float
    words: float
    shuffled: float


@dataclass(frozen=True)
class Recipe:
    """The options from which a study is built."""

    model: str | None = None  # None is the device's default model.
    data: str = "starter"  # The name of a known data set, or a path.
    kind: DataKind | None = None  # "contrast", "premise" or "quiz". None leaves it to the data.
    limit: int | None = None  # The number of questions to sample. None takes them all.
    seed: int = 0
    chat: Chat | None = None  # The system prompt and earlier turns, to read the rows in a chat.

    def __post_init__(self) -> None:
        # The class is frozen, so the checked values cannot be assigned in the usual way.
        object.__setattr__(self, "seed", limits.whole_number("The seed", self.seed))
        if self.limit is not None:
            object.__setattr__(self, "limit", limits.whole_number("The limit", self.limit))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Manifest:
    """The summary of a study that is saved as JSON, and is enough to list it."""

    recipe: Recipe
    kind: SetKind = "contrast"
    poles: Poles = TRUTH  # The data's words for the positive class and for the other.
    model: ModelRef
    precision: str  # The dtype that the model ran in.
    activations: Activations
    questions: int
    created: str  # ISO 8601, in UTC.
    baselines: Baselines  # On the validation rows.
    test_baselines: Baselines
    saved_estimates: dict[str, Estimate]  # `Study.estimates`, as they were at the build.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Manifest):
    """A manifest, with each head's probe and steering directions, which are read on first use.

    A steering direction is a vector that can be added to a head's output to change the answers.

    Attributes:
        id: A hash of the study's inputs, which names its folder in the cache.
        cached: Whether it was found complete on disk. False if it has just been built.
        refit: Empty for the study itself. Otherwise this object is a refit: the probes fitted
            again on another split of the same rows, such as the cross-validation fold "fold-0". A
            refit has its own arrays, but no baselines of its own.
    """

    id: str
    cached: bool = True
    refit: str = ""

    def __repr__(self) -> str:
        return f"<Study {self.id}: {self.title}>"

    @property
    def title(self) -> str:
        parts = [f"{self.model.short_name} on {Path(self.recipe.data).name}"]
        if self.poles.are_named:
            parts.append(f"toward {self.poles.wanted}")
        if self.recipe.limit is not None:
            parts.append(f"{self.questions} questions")
        if self.recipe.seed:
            parts.append(f"seed {self.recipe.seed}")
        if self.recipe.chat:
            parts.append("in a chat")
        return encodable(", ".join(parts))  # A file's name may hold bytes that are not UTF-8.

    @property
    def terms(self) -> Terms:
        return terms_of(self.kind, self.poles)

    @property
    def opening(self) -> Opening:
        """What the model read before each question: a chat, or nothing."""
        return self.recipe.chat or ""

    # The data and the probes.

    @cached_property
    def dataset(self) -> Dataset:
        record = study_file(self.id, ROWS).read()
        rows = tuple(Row.from_cells(*cells) for cells in record["rows"])
        return Dataset(record["kind"], rows, poles=self.poles)

    @property
    def split(self) -> Split:
        return Split(self.array("split"))

    def array(self, name: str) -> NDArray[Any]:
        """Return a read-only fitted array, such as "weight": (layer, head, head_dim)."""
        return self._arrays[name]

    @cached_property
    def _arrays(self) -> Arrays:
        arrays = self.arrays_entry.read()
        for array in arrays.values():
            array.flags.writeable = False
        return arrays

    def logits(self, head: Head) -> Floats:
        """Return the logit of the head's probe for every row. Above zero means true."""
        x = self.activations.read(*head)[0]
        return np.asarray(x @ self.array("weight")[head] + self.array("intercept")[head])

    # How good each head is.

    @property
    def accuracy(self) -> Floats:
        """Each probe's accuracy on validation rows, as (layer, head). Heads are ranked by it."""
        return self.array("validation")

    @property
    def test_accuracy(self) -> Floats:
        """Each probe's accuracy on test rows, on which nothing is fitted or chosen."""
        return self.array("test")

    @cached_property
    def validation_loss(self) -> Floats:
        """(layer, head): each probe's mean log loss, which ranks heads of equal accuracy."""
        return old_studies.validation_loss(
            self._arrays, self.activations, lambda: self.dataset.truth
        )

    @cached_property
    def blank(self) -> Booleans:
        """A (layer, head) mask of the places that hold no head, and so have weights of zero.

        They occur in hybrid models, some of whose layers have no attention.
        """
        return np.asarray(~self.array("weight").any(axis=-1))

    @property
    def best_head(self) -> Head:
        return self.top_heads(1)[0]

    def top_heads(self, k: int) -> tuple[Head, ...]:
        """Return the k most accurate heads on validation. A tie goes to the lower loss."""
        limits.check_range("The number of heads", k, 1, self.accuracy.size)
        k = limits.whole_number("The number of heads", k)
        leaders = self.ranking_by_layer[: k + 1]  # One more, to see a tie for the last place.
        distinct_accuracies = {self.accuracy[head] for head in leaders}
        if len(distinct_accuracies) == len(leaders):
            return leaders[:k]  # With no ties the losses are not needed, and they can be slow.
        return self._ranking[:k]

    def tied_with(self, head: Head) -> tuple[Head, ...]:
        """Return the heads that have this one's validation accuracy, itself among them."""
        is_tied = (self.accuracy == self.accuracy[head]) & ~self.blank
        return tuple(Head(*index) for index in np.argwhere(is_tied).tolist())

    @cached_property
    def _ranking(self) -> tuple[Head, ...]:
        return rank_probes(self.accuracy, self.validation_loss, self.blank)

    @cached_property
    def ranking_by_layer(self) -> tuple[Head, ...]:
        """Every head by accuracy alone, so that a tie goes to the lowest layer."""
        return rank_heads(np.where(self.blank, -1, self.accuracy))

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The best head's `validation` and `test` accuracy, and its `lead` over the baselines."""
        # Earlier releases gave a tie to the lowest layer, so the figures that they saved may be
        # those of another head. They are then computed again.
        if not old_studies.are_estimates_outdated(self._arrays, self._is_best_head_the_lowest):
            return self.saved_estimates
        from itiviz.probing.probes import floors  # scikit-learn is slow to import.

        guesses = [
            floors.words_guess(self.dataset, self.split),
            floors.majority_guess(self.dataset, self.split),
        ]
        return head_estimates(self.logits(self.best_head), guesses, self.dataset, self.split)

    def _is_best_head_the_lowest(self) -> bool:
        """Return whether the best head is also the earliest of those that share its accuracy."""
        return self.best_head == self.ranking_by_layer[0]

    def checked(self, head: str | tuple[int, int]) -> Head:
        """Turn "L12H3" or (12, 3) into a `Head`. Raises ItivizError unless the model has it."""
        try:
            if isinstance(head, str):
                head = Head.parse(head)
            else:
                head = Head(*[operator.index(number) for number in head])
        except TypeError:
            raise ItivizError(f"{head!r} is not a head. Write one like L12H3 or (12, 3).") from None
        layers, heads = self.accuracy.shape
        if not (0 <= head.layer < layers and 0 <= head.head < heads):
            raise ItivizError(
                f"There is no head {head}: this model has layers 0 to {layers - 1} "
                f"and heads 0 to {heads - 1}."
            )
        return head

    # Its files in the cache. An `Entry` reads and writes one file, whose `Kind` gives its version.

    @property
    def home(self) -> Path:
        """The study's folder, which its refits share."""
        return store.path_of(kinds.STUDIES, self.id)

    @property
    def folder(self) -> Path:
        """The folder of this fit: `home` for the study itself, and one inside it for a refit."""
        if self.refit:
            return self.home / "refits" / self.refit
        return self.home

    @property
    def arrays_entry(self) -> Entry:
        return Entry(kinds.STUDIES, self.folder / ARRAYS, while_computing=self.in_use)

    def entry(self, kind: Kind, name: str) -> Entry:
        """Return the cache entry for a file that belongs to this fit, such as a direction."""
        return Entry(kind, self.folder / kind.versioned_name(name), while_computing=self.in_use)

    def shared_entry(self, kind: Kind, name: str) -> Entry:
        """Return the entry for a file that the study and its refits share, such as a result."""
        return Entry(kind, self.home / kind.versioned_name(name), while_computing=self.in_use)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Refuse to remove the study within this block. Wrap any work that writes to it."""
        with locks.using(self.id):
            if not (self.home / MANIFEST).exists():
                raise ItivizError(f"The study {self.title} has been removed. Build it again.")
            yield


def rank_heads(scores: Floats, losses: Floats | None = None) -> tuple[Head, ...]:
    """Sort heads by their (layer, head) scores, the highest first.

    A tie goes to the lower loss, and then to the earlier head.
    """
    sort_keys = [-scores.ravel()]  # np.lexsort sorts by its last key first.
    if losses is not None:
        sort_keys.insert(0, losses.ravel())
    heads_per_layer = scores.shape[1]
    return tuple(Head(*divmod(int(index), heads_per_layer)) for index in np.lexsort(sort_keys))


def rank_probes(accuracy: Floats, loss: Floats, blank: Booleans) -> tuple[Head, ...]:
    """Sort heads by accuracy and then by loss. Places without a head come last.

    The loss of a probe that does no better than a coin means nothing, so it breaks no tie.
    """
    scores = np.where(blank, -1, accuracy)
    losses = np.where(accuracy > 0.5, loss, 0)
    return rank_heads(scores, losses)
