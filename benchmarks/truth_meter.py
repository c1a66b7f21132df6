"""How well the truth meter separates held-out answers, and those that the model writes itself.

python benchmarks/truth_meter.py [MODEL [DATA]]
"""

import sys

import itiviz
from itiviz.models.pool import pool
from itiviz.steering.measures.meter import measured_meter
from itiviz.steering.measures.own_answers import measure_own_answers


def main(model=None, data="starter"):
    study = itiviz.build(model, data)
    meter = measured_meter(study, pool.causal(study.model).style(None))
    print(f"{study.title}: AUROC on {meter.answers} test answers")
    for every_token, separation in meter.separations.items():
        in_use = " (in use)" * (every_token == meter.every_token)
        print(f"Fitted on {'every token' if every_token else 'last tokens'}{in_use}")
        for name, area in separation._asdict().items():
            print(f"  {name:6}{area.mean:.3f} ({area.low:.3f} to {area.high:.3f}), n = {area.n}")
    print(measure_own_answers(study, pool.causal(study.model).style(None)).conclusion)


if __name__ == "__main__":
    main(*sys.argv[1:])
