"""Telling whether two sorts of results that earlier releases saved with a study are still right.

A study is the saved analysis of one model on one data set. Its *effects* estimate how much each
attention head can move the model toward true answers. Its *offsets* are trained vectors that are
added to the heads to do so.

Both are computed from pairs of a true and a false answer, and only a window of each answer's tokens
is scored. Earlier releases paired only answers to the same question, and always scored the first 32
tokens. Today other answers are paired too, and the window skips a long opening that both answers
share.

What earlier releases saved has no "revision" array. It is still right if today's code gives the
study the same pairs and the same windows, and otherwise it counts as missing.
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
# The cached answers of `_has_window_moved`. Work goes on if they cannot be saved.
_WINDOW_CHECKS = Kind("studies", version=1, is_remakeable=True)


def with_revision(arrays: Arrays) -> Arrays:
    """Mark arrays that are about to be saved as made from today's pairs."""
    return {**arrays, "revision": np.array([REVISION])}


def are_offsets_outdated(study: Study, stored: Arrays) -> bool:
    return "revision" not in stored and _have_training_pairs_changed(study)


@lru_cache(maxsize=8)
def _have_training_pairs_changed(study: Study) -> bool:
    """Tell whether earlier releases trained this study's offsets on other pairs or tokens."""
    # A pairing `is_plain` if it needed none of the newer rules, and so is the same as the old one.
    pairings = [pairing(study, part) for part in ("train", "validation")]
    pairs = [pair for part in pairings for pair in part.pairs[:MOST_PAIRS]]
    return not all(part.is_plain for part in pairings) or _has_window_moved(study, pairs)


def are_effects_outdated(study: Study, stored: Arrays) -> bool:
    return "revision" not in stored and have_effects_changed(study)


@lru_cache(maxsize=8)
def have_effects_changed(study: Study) -> bool:
    """Tell whether earlier releases measured this study's effects on other pairs or tokens."""
    # For effects, an answer that finds no partner of its own is left out: it may not share one.
    validation = pairing(study, "validation", may_share=False)
    return not validation.is_plain or _has_window_moved(study, validation.pairs[:MOST_PAIRS])


def revision_key_parts(study: Study) -> list[int]:
    """Return what to add to the key of a measured effect: nothing, if old ones are still right."""
    return [REVISION] if have_effects_changed(study) else []


def _has_window_moved(study: Study, pairs: Sequence[AnyPair]) -> bool:
    """Tell whether any pair's window no longer starts at its first token.

    A token spells at least one byte, so a window that does not move when it is counted in bytes
    cannot move when it is counted in tokens. That settles most data sets with no tokenizer.
    """
    suspects = []
    for pair in pairs:
        # An answer follows its question after a space.
        byte_window = window(f" {pair.true}".encode(), f" {pair.false}".encode())
        if byte_window.start > 0:
            suspects.append(pair)
    if not suspects:
        return False
    entry = Entry(_WINDOW_CHECKS, study.folder / f"windows-{fingerprint(suspects)}.json")
    try:
        record = entry.load_or_compute(lambda: {"value": _has_moved_in_tokens(study, suspects)})
        return bool(record["value"])
    except ItivizError:  # The model is not on this machine, so words stand in for tokens.
        return any(window(pair.true.split(), pair.false.split()).start for pair in suspects)


def _has_moved_in_tokens(study: Study, pairs: Sequence[AnyPair]) -> bool:
    """Load the model's tokenizer alone, and tell whether any window starts after token 0."""
    from transformers import AutoTokenizer

    from itiviz.models.causal.encoding import TextEncoder
    from itiviz.models.loading import loading
    from itiviz.steering.learning.loss_terms import choice_window

    with loading(study.model) as source:
        encoder = TextEncoder(
            AutoTokenizer.from_pretrained(study.model.name, **source), context=sys.maxsize
        )
    # The study's `opening` is the chat, if any, that stands before each question.
    return any(choice_window(encoder, pair, study.opening).start for pair in pairs)
