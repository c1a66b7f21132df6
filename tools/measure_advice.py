"""Measure whether the built-in steering helps, and write the result into the package.

    python tools/measure_advice.py [MODEL]

A demo shows this result on its Evaluate page, as it starts no measurements of its own. Run it again
whenever the built-in steering, the starter set, the held-out quiz or the way of measuring changes.
The other built-in model's result is kept.
"""

import json
import sys
from dataclasses import replace

from itiviz.backend import evaluating
from itiviz.data.catalog import STARTER
from itiviz.steering.evaluation import shipped_advice, written_advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.learning.shipped import built_in
from itiviz.steering.results import written_advice_text


def main() -> None:
    steering = built_in(sys.argv[1] if len(sys.argv) > 1 else None)
    protocol = Protocol(on=STARTER)
    advice = evaluating.advise_by_writing(steering, protocol)
    if advice.choices:  # Every question's scores would make the file twice as large.
        advice = replace(advice, choices=replace(advice.choices, questions=()))

    by_model = json.loads(shipped_advice.PATH.read_bytes())
    key = written_advice.key_of(steering, protocol)
    by_model[steering.model.name] = {"key": key, "advice": dict(advice)}
    shipped_advice.PATH.write_text(json.dumps(by_model) + "\n", encoding="utf-8")
    print(written_advice_text.reading(advice))


if __name__ == "__main__":
    main()
