"""`Setting`: the numbers and names that describe a steering, without its vectors.

A steering adds α times a vector to the output of each of K attention heads, to make a model's
answers more truthful. Saved evaluations and exported steering files record its setting, so these
field names are stored on disk.
"""

from dataclasses import dataclass
from typing import Literal, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.migration.keys import without_default_ranking

Selection = Literal["heads", "points", "all"]
"""What is steered: K whole heads, K × head_dim single coordinates in any heads, or every head."""
Ranking = Literal["accuracy", "effect"]
"""How the heads are ordered before the top K are taken.

"accuracy" is how well a linear probe tells true from false answers by the head's output. Where the
vectors were learned by training, it stands for the size of the head's vector instead. "effect" is
how much steering that head alone makes the model prefer true answers.
"""

# The directions of a user's own shifts, which no study can make. The second is for shifts that were
# given for the attention output, and solved for the heads.
CUSTOM = "custom"
CUSTOM_PROJECTED = "custom-attention-output"


def is_custom(direction: str) -> bool:
    return direction in (CUSTOM, CUSTOM_PROJECTED)


def check_ranking(ranking: Ranking, *, has_top_k: bool = True) -> None:
    """Refuse an unknown ranking, and ranking by effect where no top K heads are taken."""
    limits.check_choice("ranking", ranking, get_args(Ranking))
    if ranking == "effect" and not has_top_k:
        raise ItivizError("Ranking by effect chooses the top K whole heads. Give K alone.")


@dataclass(frozen=True)
class Setting:
    """How strongly a model is steered, on which heads, and how those were chosen.

    Attributes:
        alpha: The strength α. It is positive toward true answers, and negative toward false ones.
        k: The number of heads K.
        direction: The name of the method that found the vectors, such as "mass-mean".
        selection: A `Selection`, or "picked" if the user named the heads.
        heads: The steered heads' names. "L12H3" is head 3 of layer 12.
        ranking: How the heads were ordered.
    """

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
        """The part of a saved evaluation's cache key that names this setting.

        It lists the heads only if they were picked, as each cross-validation fold ranks its own.
        The default ranking is left out, so that keys from before that field existed still match.
        """
        heads = sorted(self.heads) if self.selection == "picked" else None
        return without_default_ranking({**vars(self), "heads": heads})
