"""Telling whether effects and learned offsets that earlier releases saved are still right.

Both are computed from pairs of a true and a false answer, scored on a window of their tokens.
Earlier releases paired only answers to the same question, and always scored the first 32 tokens.
What they saved has no "revision" array. It is still right if today's code gives the study the same
pairs and the same windows, and otherwise it counts as missing.
"""

import sys
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.cache.kinds import Kind
from itiviz.core.arrays import Arrays
from itiviz.core.errors import ItivizError
from itiviz.probing.study.study import Study
from itiviz.steering.learning.pairs import MOST_PAIRS, AnyPair, pairing
from itiviz.steering.learning.window import window

REVISION = 2
_WINDOW_CHECKS = Kind("studies", version=1, is_remakeable=True)


def with_revision(arrays: Arrays) -> Arrays:
    """Mark arrays that are about to be saved as made from today's pairs."""
    return {**arrays, "revision": np.array([REVISION])}


def are_offsets_outdated(study: Study, stored: Arrays) -> bool:
    return "revision" not in stored and _have_training_pairs_changed(study)


@lru_cache(maxsize=8)
def _have_training_pairs_changed(study: Study) -> bool:
    pairings = [pairing(study, part) for part in ("train", "validation")]
    pairs = [pair for part in pairings for pair in part.pairs[:MOST_PAIRS]]
    return not all(part.is_plain for part in pairings) or _has_window_moved(study, pairs)


def are_effects_outdated(study: Study, stored: Arrays) -> bool:
    return "revision" not in stored and have_effects_changed(study)


@lru_cache(maxsize=8)
def have_effects_changed(study: Study) -> bool:
    """Tell whether earlier releases measured this study's effects on other pairs or tokens."""
    validation = pairing(study, "validation", may_share=False)
    return not validation.is_plain or _has_window_moved(study, validation.pairs[:MOST_PAIRS])


def revision_key_parts(study: Study) -> list[int]:
    """Return what to add to the key of a measured effect: nothing, if old ones are still right."""
    return [REVISION] if have_effects_changed(study) else []


def _has_window_moved(study: Study, pairs: Sequence[AnyPair]) -> bool:
    """Tell whether any pair's window no longer starts at its first token.

    A token spells at least one byte, so a look at the bytes settles most sets with no tokenizer.
    """
    long = [
        pair for pair in pairs if window(f" {pair.true}".encode(), f" {pair.false}".encode()).start
    ]
    if not long:
        return False
    entry = Entry(_WINDOW_CHECKS, study.folder / f"windows-{fingerprint(long)}.json")
    try:
        record = entry.load_or_compute(lambda: {"value": _has_moved_in_tokens(study, long)})
        return bool(record["value"])
    except ItivizError:  # The model is not on this machine, so words stand in for tokens.
        return any(window(pair.true.split(), pair.false.split()).start for pair in long)


def _has_moved_in_tokens(study: Study, pairs: Sequence[AnyPair]) -> bool:
    from transformers import AutoTokenizer

    from itiviz.models.causal.encoding import TextEncoder
    from itiviz.models.loading import loading
    from itiviz.steering.learning.loss_terms import choice_window

    with loading(study.model) as source:
        encoder = TextEncoder(
            AutoTokenizer.from_pretrained(study.model.name, **source), sys.maxsize
        )
    return any(choice_window(encoder, pair, study.opening).start for pair in pairs)
