"""Keeping cache keys what they were in the first release, whose files are called "format 1".

A key is a hash, or fingerprint, of the inputs from which a saved result was computed. Format 1 left
some inputs out of its keys, because they could not vary then. Adding them to every key would make
all that users have saved impossible to find. So each of them enters a key only when it differs from
its default, which is the value that it had in format 1.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from itiviz.cache.keys import fingerprint

# The fingerprints of those defaults. Never edit them.
_DEFAULTS = {
    "1d8fc6ceb1f94c63",  # None
    "5e993f7e24b806ab",  # The built-in passages on which KL divergence is measured
    "ea20311f45deca09",  # The built-in data set "starter"
    "661ef468c67429cf",  # The prompts
    "8689b6f9e7bbdb4a",  # The built-in grader of answers
    "f1c2cf88570c9dbb",  # The prompts for a grader that runs on a server
    "dac25212148119c3",  # The settings of contrast-consistent search (CCS)
    "1ce8c4110d450492",  # The settings for choosing single coordinates of attention heads
}

# Text that looks like a special token, such as </s>, <|im_end|> or [INST]. Some tokenizers spell
# theirs with a full-width bar, U+FF5C, and with U+2581 for a space.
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

    Format 1 read such text as the special token itself, and today it is read as plain characters.
    So what format 1 computed from it must not be reused, and True gives it another key.
    """
    if any(_SPECIAL_TOKEN.search(str(text)) for text in texts):
        return True
    return None


def without_default_ranking(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop `ranking="accuracy"` from options that go into a key.

    The option says how attention heads are ranked, and format 1 knew no other way.
    """
    remaining = dict(options)
    if remaining.get("ranking") == "accuracy":
        del remaining["ranking"]
    return remaining
