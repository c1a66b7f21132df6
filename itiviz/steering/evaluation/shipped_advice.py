"""The advice on the built-in steering that was measured in advance, for demos to show.

The *advice* says whether a steering helps, and at which strength α (`advice.py`). A public demo
starts no measurements, so without this its Evaluate page would be empty.

`tools/measure_advice.py` writes the file. A model's result is stored with a hash of the steering,
the questions and the options, so it is never shown for any others.
"""

import json
from pathlib import Path

import msgspec

from itiviz.steering.evaluation import advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results.kinds import Best
from itiviz.steering.shifts import Steering

PATH = Path(__file__).with_name("shipped_advice.json")


def shipped_advice(steering: Steering, protocol: Protocol) -> Best | None:
    """Return the advice that comes with itiviz, if it is for this steering and protocol."""
    key = advice.key_without_study(steering, advice.quick_protocol(steering, protocol))
    record = json.loads(PATH.read_bytes()).get(steering.model.name)
    if record is None or record["key"] != key:
        return None
    return msgspec.convert(record["advice"], Best)
