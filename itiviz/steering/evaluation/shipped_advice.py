"""The advice on the built-in steering that was measured in advance, for demos to show.

The *advice* says whether a steering helps, and at which strength α (`written_advice.py`). A public
demo starts no measurements, so without this its Evaluate page would be empty.

`tools/measure_advice.py` writes the file. A model's result is stored with a hash of the steering,
the questions and the options, so it is never shown for any others.
"""

import json
from pathlib import Path

import msgspec

from itiviz.steering.evaluation import written_advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results.written_advice import WrittenAdvice
from itiviz.steering.shifts import Steering

PATH = Path(__file__).with_name("shipped_advice.json")


def shipped_advice(steering: Steering, protocol: Protocol) -> WrittenAdvice | None:
    """Return the advice that comes with itiviz, if it is for this steering and protocol."""
    key = written_advice.key_of(steering, protocol)
    record = json.loads(PATH.read_bytes()).get(steering.model.name)
    if record is None or record["key"] != key:
        return None
    return msgspec.convert(record["advice"], WrittenAdvice)
