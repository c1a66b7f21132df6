"""`Setting`: the numbers and names that describe a steering, without its vectors.

Results and steering files record a setting, so its field names are stored on disk.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.migration.keys import without_default_ranking

Selection = Literal["heads", "points", "all"]
"""What is steered: K whole heads, as many single coordinates as K heads have, or every head."""
Ranking = Literal["accuracy", "effect"]
"""What the top K heads are best at: their probe's accuracy, or their effect on the answer.

With learned offsets, "accuracy" ranks heads by the size of their offsets.
"""


def check_ranking(ranking: Ranking, *, has_top_k: bool = True) -> None:
    """Refuse an unknown ranking, and ranking by effect where no top K heads are taken."""
    limits.check_choice("ranking", ranking, get_args(Ranking))
    if ranking == "effect" and not has_top_k:
        raise ItivizError("Ranking by effect chooses the top K whole heads. Give K alone.")


@dataclass(frozen=True)
class Setting:
    """`heads` are names such as "L12H3". The selection "picked" means that the user named them."""

    alpha: float
    k: int
    direction: str
    selection: Literal[Selection, "picked"]
    heads: tuple[str, ...]
    ranking: Ranking = "accuracy"

    def __str__(self) -> str:
        alpha = f"{self.alpha:g}".replace("-", "−")
        return f"α = {alpha}, {self._describe_heads()}, {self.direction}"

    def _describe_heads(self) -> str:
        if self.selection == "all":
            return f"all {self.k} heads"
        if self.selection == "points":
            return f"K = {self.k} point-wise"
        if self.selection == "picked":
            return f"{self.k} picked"
        if self.ranking == "effect":
            return f"K = {self.k} by effect"
        return f"K = {self.k}"

    @property
    def identity(self) -> dict[str, object]:
        """The part of a result's cache key that names this setting.

        It lists the heads only if they were picked, as each cross-validation fold ranks its own.
        """
        heads = sorted(self.heads) if self.selection == "picked" else None
        return without_default_ranking({**vars(self), "heads": heads})
