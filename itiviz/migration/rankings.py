"""Keeping an old saved result from being reused when its top K heads are now other heads.

A study ranks a model's attention heads: by the accuracy of a true/false classifier on each head, or
by each head's effect on the answers. The top K heads are then steered, which is to add a vector to
their outputs. A result holds the scores of one such `Setting`, or of a sweep over a grid of them,
whose fixed options are its `Axes`.

A result's cache key holds K, and not the heads themselves. Earlier releases gave a tie in accuracy
to the lowest layer, where today the classifiers' loss decides, and they measured some effects on
other pairs of answers. Where that changes the top K, a new result gets another key. The old one is
still listed.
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
    # An evaluation in two folds fits the study once on each, and each fit ranks the heads anew.
    fits = refits.unfitted_folds(study) if protocol.folds else [study]
    try:
        has_changed = any(_have_heads_changed(fit, request) for fit in fits for request in requests)
    except DamagedFileError:  # A fold that is not fitted yet has no results.
        has_changed = True
    return ["reranked"] if has_changed else []


def _have_heads_changed(fit: Study, request: Setting | Axes) -> bool:
    """Compare the old and new top heads: for one setting's K, or for every K of a sweep's axes."""
    if request.selection != "heads":  # It steers single coordinates or every head, not a top K.
        return False
    if request.ranking == "effect":
        return have_effects_changed(fit)
    if is_trained(request.direction):  # Trained vectors rank the heads themselves.
        return False
    # `top_heads` follows today's ranking, and `ranking_by_layer` is the old one.
    if isinstance(request, Setting):
        return set(fit.top_heads(request.k)) != set(fit.ranking_by_layer[: request.k])
    head_count = fit.accuracy.size
    return fit.top_heads(head_count) != fit.ranking_by_layer


def heads_to_pick(study: Study, sweep: Sweep, k: int) -> tuple[str, ...]:
    """Return the heads that an old sweep measured for this K, or () if they are still the top K."""
    grid = sweep.grid
    follows_todays_ranking = sweep.ties == "loss"
    if follows_todays_ranking or sweep.protocol.folds or grid.ranking != "accuracy":
        return ()
    # The strength `alpha` plays no part in which heads are chosen.
    setting = Setting(alpha=0.0, k=k, direction=grid.direction, selection=grid.selection, heads=())
    if not _have_heads_changed(study, setting):
        return ()
    return tuple(str(head) for head in study.ranking_by_layer[:k])
