"""A steering's settings, as results and steering files record them."""

from dataclasses import dataclass
from typing import Literal

Selection = Literal["heads", "points", "all"]
"""Whole heads, the K heads' worth of single coordinates that matter most, or every head."""


@dataclass(frozen=True)
class Setting:
    alpha: float
    k: int
    direction: str
    selection: Literal[Selection, "picked"]
    heads: tuple[str, ...]

    def __str__(self) -> str:
        k, alpha = self.k, f"{self.alpha:g}".replace("-", "−")
        heads = {"all": f"all {k} heads", "points": f"K = {k} point-wise", "picked": f"{k} picked"}
        return f"α = {alpha}, {heads.get(self.selection, f'K = {k}')}, {self.direction}"

    @property
    def identity(self) -> dict[str, object]:
        """What it has in common across folds, each of which has its own top heads."""
        return {**vars(self), "heads": sorted(self.heads) if self.selection == "picked" else None}
