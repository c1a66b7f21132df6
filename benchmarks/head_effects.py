"""The default study's effects: their time, their truth, and steering by them at equal KL.

python benchmarks/head_effects.py
"""

import time

import numpy as np
from scipy.stats import spearmanr

import itiviz
from itiviz.core.progress import silent
from itiviz.core.stats import bootstrap_mean
from itiviz.steering.measures import effect, strength
from itiviz.steering.measures.choices import choice_metrics

CHECKED, KS = 30, (4, 12, 24, 48, 96)


def agreement(study):
    start = time.perf_counter()
    table = itiviz.effects(study)
    print(f"Effects in {time.perf_counter() - start:.0f} s, unless they were saved.")
    print(f"Against accuracy: Spearman {spearmanr(table['accuracy'], table['effect'])[0]:.2f}")
    heads = np.random.default_rng(0).permutation(table.index)[:CHECKED]
    real = itiviz.check_effects(study, list(heads))
    for pair in (("effect", "steered"), ("removal", "removed")):
        print(f"{pair}: Spearman {spearmanr(*(real[name] for name in pair))[0]:.3f}", flush=True)


def rankings(study):
    default, questions = itiviz.steer(study), effect.scored_questions(study)

    def mc2(steering):
        return 100 * choice_metrics(steering, questions, "", silent)["mc2"]

    def change(values):
        found = bootstrap_mean(values)
        return f"{found.mean:+.1f} ({found.low:+.1f} to {found.high:+.1f})"

    plain, cost = mc2(default.at(0)), strength.kl(default)
    print(f"{len(questions)} test questions, plain MC2 {plain.mean():.1f}, KL {cost:.3f}")
    for k in KS:
        for ranking in ("accuracy", "effect"):
            alpha = round(default.alpha * (default.k / k) ** 0.6, 1)
            chosen = itiviz.steer(study, alpha=alpha, heads=k, ranking=ranking)
            matched = strength.at_equal_kl(chosen, cost, strength.kl)
            gain = change(mc2(matched) - plain)
            print(f"{matched.setting}: KL {strength.kl(matched):.3f}, MC2 {gain}", flush=True)


if __name__ == "__main__":
    agreement(built := itiviz.build())
    rankings(built)
