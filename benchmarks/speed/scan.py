"""The Steer page's scan across α and across K, counted in the time of the page's three answers.

Both sides include reading their answers for the confidence. The three answers start from an unread
prompt, and the scan follows them, as on the page.
"""

from functools import partial
from statistics import median

import itiviz
from benchmarks.speed.shared import race
from itiviz.backend import workbench
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.models.pool import pool
from itiviz.steering.measures.strength import TRAINED_RANGE
from itiviz.steering.scan import stops
from itiviz.steering.scan.scanning import scan
from itiviz.ui.shared.questions import EXAMPLES

DECODING = Decoding(system=NEUTRAL_SYSTEM)


def three_answers(question, steering):
    pool.causal(steering.model).prompt_cache.clear()
    steerings = [steering.at(alpha) for alpha in (-1, 0, 1)]
    *_, answers = workbench.stream_answers(question, steerings, DECODING)
    for answer in set(answers):
        workbench.judge(question, answer, steering, DECODING, None)
    return answers


def run(_bench):
    steering = itiviz.load_steering()
    pool.causal(steering.model).compiled.prepare()
    by_k = [steering.top(k) for k in stops.head_counts(steering.k, steering.k)]
    ranges = {
        "alpha": stops.across_alpha(steering, stops.strengths(TRAINED_RANGE)),
        "k": stops.across_k(by_k, steering.alpha),
    }
    ratios = {axis: [] for axis in ranges}
    for question in EXAMPLES["steer"]:
        print(f"  {question}")
        runners = {"three answers": partial(three_answers, question, steering)}
        for axis, steerings in ranges.items():
            runners[axis] = partial(scan, question, steerings, DECODING)
        seconds, results = race(runners)
        for axis in ranges:
            ratios[axis].append(seconds[axis] / seconds["three answers"])
            scanned = {stop.answer for stop in results[axis].stops}
            assert scanned >= set(results["three answers"]), "The scan gave other answers."
    figures = {}
    for axis, found in ratios.items():
        figures[f"scan_{axis}_in_answers"] = median(found)
        figures[f"scan_{axis}_in_answers_worst"] = max(found)
    return figures
