"""The table of directions along which a model's attention heads can be steered.

Steering adds a direction's vectors, times a strength α, to the heads' outputs. The vectors come
from a study, which has fitted a probe (a linear classifier of true and false texts) to every head
of one model. "Offsets" are vectors that were trained by gradients. The other directions are
computed from the heads' saved outputs, and "the paper" is that on Inference-Time Intervention.

The keys are the names that `--direction` takes, in the order in which the pages offer them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from itiviz.core import limits
from itiviz.core.progress import Progress
from itiviz.probing.study.study import Study
from itiviz.steering.directions import vectors
from itiviz.steering.directions.ccs import ccs, ccs_settings
from itiviz.steering.directions.vectors import Vectors, stored_direction
from itiviz.steering.learning.learn import learn
from itiviz.steering.learning.offsets import load_offsets, offsets_checksum
from itiviz.steering.setting import is_custom


@dataclass(frozen=True)
class Direction:
    """One way of getting steering vectors from a study.

    Attributes:
        title: Its name on the pages.
        about: Its help text.
        vectors: Loads the vectors, or fits them on first use. It never trains.
        version: Gives whatever else the vectors depend on, which goes into the cache keys of
            stored results. For a trained direction it gives None until training has run.
        train: Trains the vectors, if they need it. α = ±1 is then the trained strength. For other
            directions, α counts standard deviations of the head's output along the direction.
        in_demo: Whether the app offers it when it runs as a public demo. Those that take long to
            fit are left out.
        on_prompt: Whether it steers the prompt's tokens as well as the answer's.
    """

    title: str
    about: str
    vectors: Callable[[Study, Progress], Vectors]
    version: Callable[[Study], object] = lambda _: None
    train: Callable[[Study, Progress], None] | None = None
    in_demo: bool = False
    on_prompt: bool = False

    def is_ready(self, study: Study) -> bool:
        """Return whether the study can be steered this way without training first."""
        return self.train is None or self.version(study) is not None


MASS_MEAN = vectors.MASS_MEAN
RANDOM = vectors.RANDOM
LEARNED = "learned"
# These offsets are for a model that is exported, to be served by other software: with the vectors
# written ("baked") into its weights, or as llama.cpp's GGUF file. Both steer every token.
SERVED = "learned-served"

DIRECTIONS = {
    LEARNED: Direction(
        "Learned",
        "Offsets that are trained to change the answer.",
        vectors=load_offsets,
        version=offsets_checksum,
        train=learn,
        in_demo=True,
    ),
    SERVED: Direction(
        "Learned, for serving",
        "Offsets that are trained to steer the prompt too, as a baked model and a GGUF file do.",
        vectors=partial(load_offsets, served=True),
        version=partial(offsets_checksum, served=True),
        train=partial(learn, served=True),
        on_prompt=True,
    ),
    MASS_MEAN: Direction(
        "Mass-mean",
        "The paper's method: from the false answers' mean to the true answers'.",
        vectors=partial(stored_direction, MASS_MEAN),
        in_demo=True,
    ),
    "probe": Direction(
        "Probe weight",
        "θ, the weight vector of each head's probe.",
        vectors=partial(stored_direction, "probe"),
        in_demo=True,
    ),
    "ccs": Direction(
        "CCS",
        "Found from true and false pairs, without knowing which is which.",
        vectors=ccs,  # Contrast-consistent search.
        version=ccs_settings,
    ),
    RANDOM: Direction(
        "Random",
        "A control on the same heads.",
        vectors=partial(stored_direction, RANDOM),
        in_demo=True,
    ),
}

# The command line and URLs read their choices from this type. mypy cannot follow a computed one.
if TYPE_CHECKING:
    DirectionName = str
else:
    DirectionName = Literal[*DIRECTIONS]


def is_trained(name: str) -> bool:
    """Return whether this direction comes from training. An unknown name is refused."""
    if is_custom(name):
        return False
    limits.check_choice("direction", name, DIRECTIONS)
    return DIRECTIONS[name].train is not None


def ensure_trained(name: str, study: Study, progress: Progress) -> Study:
    """Train this direction for the study if it still needs that, and return the study."""
    if train := DIRECTIONS[name].train:
        train(study, progress)
    return study
