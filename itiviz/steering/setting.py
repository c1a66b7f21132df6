"""A steering's settings, as results and steering files record them."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from itiviz.core import limits
from itiviz.core.errors import ItivizError

Selection = Literal["heads", "points", "all"]
"""Whole heads, the K heads' worth of single coordinates that matter most, or every head."""
Ranking = Literal["accuracy", "effect"]
"""What makes a head one of the top K. For a trained direction, the first is its offsets' size."""


def check_ranking(ranking: Ranking, *, has_top_k: bool = True) -> None:
    limits.check_choice("ranking", ranking, get_args(Ranking))
    if ranking == "effect" and not has_top_k:
        raise ItivizError("Ranking by effect chooses the top K whole heads. Give K alone.")


def keyed(options: dict[str, Any]) -> dict[str, Any]:
    """Without the default ranking, which format 1 took for granted."""
    return {k: v for k, v in options.items() if (k, v) != ("ranking", "accuracy")}


@dataclass(frozen=True)
class Setting:
    alpha: float
    k: int
    direction: str
    selection: Literal[Selection, "picked"]
    heads: tuple[str, ...]
    ranking: Ranking = "accuracy"

    def __str__(self) -> str:
        k, alpha = self.k, f"{self.alpha:g}".replace("-", "−")
        heads = {"all": f"all {k} heads", "points": f"K = {k} point-wise", "picked": f"{k} picked"}
        top = f"K = {k}{' by effect' * (self.ranking == 'effect')}"
        return f"α = {alpha}, {heads.get(self.selection, top)}, {self.direction}"

    @property
    def identity(self) -> dict[str, object]:
        """What it has in common across folds, each of which has its own top heads."""
        heads = sorted(self.heads) if self.selection == "picked" else None
        return keyed({**vars(self), "heads": heads})
