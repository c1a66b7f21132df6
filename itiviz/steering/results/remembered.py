"""Remembering the results of a steering that has no study to save them with.

A *steering* adds vectors to some attention heads, to make a model more truthful. One that comes
from a *study* saves its results there (`saved.py`). One from a file, or the built-in one, keeps
them in the cache's general folder, so that a page can show them again without running the model.
They are deleted like any other cached call when the cache is full.

A result is found by its `Protocol`, the options that it was measured with. So a list of a
steering's protocols is kept too, from which a model card finds all its results.
"""

from typing import TypeVar

import msgspec

from itiviz.cache import kinds
from itiviz.cache.entry import Entry
from itiviz.cache.keys import fingerprint
from itiviz.data import catalog
from itiviz.steering.evaluation.protocol import Conditions, Protocol
from itiviz.steering.judging.judges import judge_id, judge_version
from itiviz.steering.results.kinds import Result, as_json
from itiviz.steering.setting import is_custom
from itiviz.steering.shifts import Steering

R = TypeVar("R", bound=Result)


def result_key(steering: Steering, protocol: Protocol, request: object) -> str:
    """Hash all that a result depends on. `request` holds what is special to its kind.

    The steering's own α is left out. The model counts by its name, because a steering is only ever
    used with the weights that it was made for. A user's own shifts can be used with any weights, so
    for them the revision counts too.
    """
    return fingerprint(
        steering.model if is_custom(steering.direction) else steering.model.name,
        [steering.at(alpha).intervention().key for alpha in (1, -1)],
        as_json(protocol.conditions),
        protocol.digests(),
        catalog.builtin_digests(protocol.on),
        None if protocol.text else catalog.general_text(),
        judge_id(protocol.judge),
        judge_version(protocol.judge),
        request,
    )


def remember(result: R, key: str) -> R:
    """Keep a result if the cache has room, and return it."""
    _entry(type(result), key).save_if_possible(result)
    return result


def recall(kind: type[R], key: str) -> R | None:
    """Return the result that was remembered under this key, or None."""
    try:
        return msgspec.convert(_entry(kind, key).load(), kind)
    except msgspec.ValidationError:
        return None


def note_protocol(steering: Steering, protocol: Protocol) -> None:
    """Record that the steering has been evaluated with these options, at its present α."""
    noted = noted_protocols(steering)
    if protocol.conditions not in noted:
        protocols = [as_json(conditions) for conditions in (*noted, protocol.conditions)]
        _protocols_entry(steering).save_if_possible({"protocols": protocols})


def noted_protocols(steering: Steering) -> list[Conditions]:
    record = _protocols_entry(steering).load() or {"protocols": []}
    return msgspec.convert(record["protocols"], list[Conditions])


def _protocols_entry(steering: Steering) -> Entry:
    inputs = "protocols", steering.model.name, steering.intervention().key
    return Entry.for_inputs(kinds.FILE_MEASUREMENTS, *inputs)


def _entry(kind: type[Result], key: str) -> Entry:
    return Entry.for_inputs(kinds.FILE_MEASUREMENTS, kind.kind, key)
