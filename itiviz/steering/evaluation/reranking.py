"""Keeping a saved result apart from a request whose top K are now other heads.

Results are looked up by K. Earlier releases gave ties in accuracy to the lowest layer, and measured
some studies' effects on other pairs.
"""

from collections.abc import Sequence

from itiviz.core.errors import DamagedFileError
from itiviz.migration.pairs import have_effects_changed
from itiviz.probing.study import refits
from itiviz.probing.study.study import Study
from itiviz.steering.directions.table import is_trained
from itiviz.steering.evaluation.grid import Axes
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results.kinds import Sweep
from itiviz.steering.setting import Setting

RERANKED = "reranked"


def reranked(study: Study, protocol: Protocol, asked: Sequence[Setting | Axes]) -> list[str]:
    """What to add to a result's key. Nothing, where each K still means the same heads."""
    fits = refits.unfitted_folds(study) if protocol.folds else [study]
    try:
        has_moved = any(_has_moved(fit, each) for fit in fits for each in asked)
    except DamagedFileError:  # A fold that is not fitted yet has no results.
        has_moved = True
    return [RERANKED] if has_moved else []


def _has_moved(fit: Study, asked: Setting | Axes) -> bool:
    """A sweep's record gathers every K."""
    if asked.selection != "heads":
        return False
    if asked.ranking == "effect":
        return have_effects_changed(fit)
    if is_trained(asked.direction):
        return False
    if isinstance(asked, Setting):
        return set(fit.top_heads(asked.k)) != set(fit.ranking_by_layer[: asked.k])
    return fit.top_heads(fit.accuracy.size) != fit.ranking_by_layer


def heads_to_pick(study: Study, sweep: Sweep, k: int) -> tuple[str, ...]:
    """The heads of a saved sweep's cell, if the study's top K are no longer those."""
    grid = sweep.grid
    if sweep.ties == "loss" or sweep.protocol.folds or grid.ranking != "accuracy":
        return ()
    if not _has_moved(study, Setting(0.0, k, grid.direction, grid.selection, ())):
        return ()
    return tuple(map(str, study.ranking_by_layer[:k]))
