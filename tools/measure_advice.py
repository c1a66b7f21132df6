"""Measure whether the built-in steering helps, and write the result into the package.

    python tools/measure_advice.py [MODEL]

A demo shows this result on its Evaluate page, as it starts no measurements of its own. Run it again
whenever the built-in steering, the starter set or the way of measuring changes. The other built-in
model's result is kept.
"""

import json
import sys
from dataclasses import replace

from itiviz.backend import evaluating
from itiviz.data.catalog import STARTER
from itiviz.steering.evaluation import advice, shipped_advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.learning.shipped import built_in
from itiviz.steering.results import advice_text


def main() -> None:
    steering = built_in(sys.argv[1] if len(sys.argv) > 1 else None)
    protocol = advice.quick_protocol(steering, Protocol(on=STARTER))
    best = evaluating.advise(steering, protocol)
    if best.evaluation:  # Every question's scores would make the file ten times as large.
        best = replace(best, evaluation=replace(best.evaluation, questions=()))

    by_model = json.loads(shipped_advice.PATH.read_bytes())
    key = advice.key_without_study(steering, protocol)
    by_model[steering.model.name] = {"key": key, "advice": dict(best)}
    shipped_advice.PATH.write_text(json.dumps(by_model) + "\n", encoding="utf-8")
    verdict = advice_text.verdict(best)
    print(verdict.headline, verdict.finding)


if __name__ == "__main__":
    main()
