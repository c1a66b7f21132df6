"""Keeping an old result apart from a request whose top K heads are now other heads.

A result's key holds K, the number of steered heads, and not the heads themselves. Earlier releases
gave a tie in accuracy to the lowest layer, and measured some studies' effects on other pairs of
answers. Where that changes the top K, a new result gets another key. The old one is still listed.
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


def reranked(study: Study, protocol: Protocol, requests: Sequence[Setting | Axes]) -> list[str]:
    """Return what to add to a result's key: nothing, if each K still means the same heads."""
    fits = refits.unfitted_folds(study) if protocol.folds else [study]
    try:
        has_changed = any(_have_heads_changed(fit, request) for fit in fits for request in requests)
    except DamagedFileError:  # A fold that is not fitted yet has no results.
        has_changed = True
    return ["reranked"] if has_changed else []


def _have_heads_changed(fit: Study, request: Setting | Axes) -> bool:
    """Compare the old and new top heads: for one setting's K, or for every K of a sweep's axes."""
    if request.selection != "heads":
        return False
    if request.ranking == "effect":
        return have_effects_changed(fit)
    if is_trained(request.direction):  # Its heads are ranked by their learned offsets.
        return False
    if isinstance(request, Setting):
        return set(fit.top_heads(request.k)) != set(fit.ranking_by_layer[: request.k])
    return fit.top_heads(fit.accuracy.size) != fit.ranking_by_layer


def heads_to_pick(study: Study, sweep: Sweep, k: int) -> tuple[str, ...]:
    """Return the heads that an old sweep measured for this K, or () if they are still the top K."""
    grid = sweep.grid
    if sweep.ties == "loss" or sweep.protocol.folds or grid.ranking != "accuracy":
        return ()
    setting = Setting(alpha=0.0, k=k, direction=grid.direction, selection=grid.selection, heads=())
    if not _have_heads_changed(study, setting):
        return ()
    return tuple(str(head) for head in study.ranking_by_layer[:k])
