"""Every direction, by the name that `--direction` takes, in the order that pages offer them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from itiviz.core import limits
from itiviz.core.progress import Progress
from itiviz.probing.study.study import Study
from itiviz.steering.directions import vectors
from itiviz.steering.directions.ccs import ccs, ccs_settings
from itiviz.steering.directions.vectors import Vectors, stored
from itiviz.steering.learning.learn import learn
from itiviz.steering.learning.offsets import load_offsets, offsets_checksum


@dataclass(frozen=True)
class Direction:
    """`version` is what its vectors depend on beside the study, and goes into results' keys.

    One that has `train` has no vectors, and no version, until that has run. Its α = ±1 are the
    trained strengths. Any other's α counts σ. A demo offers only those that need no long fit.
    One that is `on_prompt` steers every token, as a served model does.
    """

    title: str
    about: str
    vectors: Callable[[Study, Progress], Vectors]
    version: Callable[[Study], object] = lambda _: None
    train: Callable[[Study, Progress], None] | None = None
    in_demo: bool = False
    on_prompt: bool = False

    def is_ready(self, study: Study) -> bool:
        return not self.train or self.version(study) is not None


MASS_MEAN = vectors.MASS_MEAN
RANDOM = vectors.RANDOM
LEARNED = "learned"
SERVED = "learned-served"

DIRECTIONS = {
    LEARNED: Direction(
        "Learned",
        "Offsets that are trained to change the answer.",
        load_offsets,
        offsets_checksum,
        learn,
        in_demo=True,
    ),
    SERVED: Direction(
        "Learned, for serving",
        "Offsets that are trained to steer the prompt too, as a baked model and a GGUF file do.",
        partial(load_offsets, served=True),
        partial(offsets_checksum, served=True),
        partial(learn, served=True),
        on_prompt=True,
    ),
    MASS_MEAN: Direction(
        "Mass-mean",
        "The paper's method: from the false answers' mean to the true answers'.",
        partial(stored, MASS_MEAN),
        in_demo=True,
    ),
    "probe": Direction(
        "Probe weight", "θ, which the probe reads along.", partial(stored, "probe"), in_demo=True
    ),
    "ccs": Direction(
        "CCS",
        "Found from true and false pairs, without knowing which is which.",
        ccs,
        ccs_settings,
    ),
    RANDOM: Direction(
        "Random", "A control on the same heads.", partial(stored, RANDOM), in_demo=True
    ),
}

if TYPE_CHECKING:
    DirectionName = str
else:  # So that the command line and URLs take just these.
    DirectionName = Literal[*DIRECTIONS]


def is_trained(name: str) -> bool:
    limits.check_choice("direction", name, DIRECTIONS)
    return DIRECTIONS[name].train is not None


def ensure_trained(name: str, study: Study, progress: Progress) -> Study:
    """The study, once it has this direction."""
    if train := DIRECTIONS[name].train:
        train(study, progress)
    return study
