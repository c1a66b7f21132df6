"""MC2 on a study's test questions at −α, 0 and +α, for the default steering.

python benchmarks/steering_effect.py [MODEL [DATA]]
"""

import sys

import itiviz
from itiviz.backend import workbench
from itiviz.steering.measures.effect import effect


def main(*study_options):
    study = itiviz.build(*study_options)
    steering = itiviz.steer(study)
    found = effect(steering)
    print(study.title)
    print(f"α {steering.alpha:g}, K {len(steering.heads)}, KL {workbench.kl(steering):.2f}")
    print(f"MC2 {found.negative:.1%}, {found.plain:.1%}, {found.positive:.1%}")
    print(f"Chance {found.chance:.1%}, {found.upper_step.n} questions")
    for name, step in (("−α to 0", found.lower_step), ("0 to +α", found.upper_step)):
        print(f"{name}: {step.mean:+.1%} (95% interval {step.low:+.1%} to {step.high:+.1%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
