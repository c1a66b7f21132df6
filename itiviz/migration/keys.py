"""Keeping cache keys, and so studies' ids, what they were in format 1.

Format 1 left some inputs out of its keys, because they could not vary then. Adding them to every
key would orphan all that users have saved. So each counts only when it differs from its default,
which is the value that it had in format 1.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from itiviz.cache.keys import fingerprint

# The fingerprints of those defaults. Never edit them.
_DEFAULTS = {
    "1d8fc6ceb1f94c63",  # None
    "5e993f7e24b806ab",  # The general text on which KL is measured
    "ea20311f45deca09",  # The starter set
    "661ef468c67429cf",  # The prompts
    "8689b6f9e7bbdb4a",  # The local judge
    "f1c2cf88570c9dbb",  # A served judge's prompts
    "dac25212148119c3",  # The settings of the CCS direction
    "1ce8c4110d450492",  # The settings of point-wise selection
}

# Text that looks like a special token, such as </s>, <|im_end|> or [INST].
_SPECIAL_TOKEN = re.compile(r"</?[\w|\uff5c\u2581]+>|\[/?[A-Z_]{3,}\]")


def unless_default(*inputs: object) -> list[object]:
    """Return the parts to append to a key for these inputs: none, if all have their defaults.

    Example: `fingerprint(model, texts, *unless_default(chat))`.
    """
    fingerprints = [fingerprint(value) for value in inputs]
    changed = [key for key in fingerprints if key not in _DEFAULTS]
    if not changed:
        return []
    return [changed]


def special_token_flag(texts: Iterable[object]) -> bool | None:
    """Return an input for `unless_default`: True if a text spells a special token, else None.

    Format 1 read such text as the token itself, so its activations must not be reused.
    """
    if any(_SPECIAL_TOKEN.search(str(text)) for text in texts):
        return True
    return None


def without_default_ranking(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop `ranking="accuracy"` from a steering's options. Format 1 had no other ranking."""
    remaining = dict(options)
    if remaining.get("ranking") == "accuracy":
        del remaining["ranking"]
    return remaining
