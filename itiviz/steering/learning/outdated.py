"""Whether stored effects and offsets still stand for their study.

Earlier releases scored only an answer's first 32 tokens, and made only plain pairs. What they
stored has no revision, and stands where the study's pairs and windows are still the same.
"""

import sys
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from itiviz.cache import records
from itiviz.cache.keys import fingerprint
from itiviz.core.arrays import Arrays
from itiviz.core.errors import ItivizError
from itiviz.probing.study.study import Study
from itiviz.steering.learning.pairs import MOST_PAIRS, AnyPair, pairing
from itiviz.steering.learning.window import window

REVISION = 2


def with_revision(arrays: Arrays) -> Arrays:
    """The arrays as they are to be stored."""
    return {**arrays, "revision": np.array([REVISION])}


def are_offsets_outdated(study: Study, stored: Arrays) -> bool:
    return "revision" not in stored and _have_lessons_changed(study)


@lru_cache(maxsize=8)
def _have_lessons_changed(study: Study) -> bool:
    pairings = [pairing(study, part) for part in ("train", "validation")]
    pairs = [pair for each in pairings for pair in each.pairs[:MOST_PAIRS]]
    return not all(each.is_plain for each in pairings) or _has_window_moved(study, pairs)


def are_effects_outdated(study: Study, stored: Arrays) -> bool:
    return "revision" not in stored and have_effects_changed(study)


@lru_cache(maxsize=8)
def have_effects_changed(study: Study) -> bool:
    """Whether earlier releases measured this study's effects on other pairs or tokens."""
    found = pairing(study, "validation", may_share=False)
    return not found.is_plain or _has_window_moved(study, found.pairs[:MOST_PAIRS])


def _has_window_moved(study: Study, pairs: Sequence[AnyPair]) -> bool:
    """A token spells a byte or more, so most sets need no tokenizer. Its answer is remembered."""
    long = [
        pair for pair in pairs if window(f" {pair.true}".encode(), f" {pair.false}".encode()).start
    ]
    if not long:
        return False
    path = study.folder / f"windows-{fingerprint(long)}.json"
    try:
        return records.kept(path, lambda: _has_moved_in_tokens(study, long))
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
