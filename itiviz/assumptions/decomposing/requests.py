"""What a request takes for granted: that the thing exists, or that it can be done."""

from itiviz.assumptions.decomposing import words as w
from itiviz.assumptions.decomposing.words import Words, plain

_COMMANDS = frozenset(("name", "list", "give", "tell", "describe", "show"))
_AMOUNTS = w.NUMBERS | {"a", "an", "some", "several"}
_ANYONE = frozenset(("i", "you", "one"))


def possible(action: Words) -> Words:
    return ["it", "is", "possible", "to", *action]


def requested(clause: Words) -> list[Words]:
    """Wordings for "name a bird that swims" and "how to tame a crow"; none for anything else."""
    words = [word for word in clause if plain(word) != "please"]
    first, second, third = (*map(plain, words[:3]), "", "", "")[:3]
    if first in ("how", "where", "when") and second == "to" and third:
        return [possible(words[2:])]
    if first in ("how", "where") and second in ("do", "can", "should") and third in _ANYONE:
        return [possible(words[3:])] if words[4:] else []
    thing = words[1 + (second in ("me", "us")) :]
    if first not in _COMMANDS or len(thing) < 3:
        return []
    if thing[0] in _AMOUNTS or thing[0].isdecimal():
        return [["there", "is" if thing[0] in ("a", "an", "one", "1") else "are", *thing]]
    return [["there", be, *thing[1:]] for be in ("is a", "are")] if thing[0] == "the" else []
