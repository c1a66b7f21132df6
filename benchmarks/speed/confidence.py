"""How long the confidence takes after an answer ends, counted in the time of one token."""

import time
from statistics import median

import itiviz
from itiviz.backend import workbench
from itiviz.data.catalog import QUIZ_HELD_OUT
from itiviz.data.quizzes import read_quiz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding

WARM_UP = 5  # These questions come before the compiled decoding step, and are not counted.


def run(_bench):
    offsets = itiviz.load_steering()
    steerings = [offsets.at(alpha) for alpha in (-1, 0, 1)]  # As on the Steer page.
    decoding = Decoding(system=NEUTRAL_SYSTEM)
    waits = []
    for question in read_quiz(QUIZ_HELD_OUT, limit=WARM_UP + 30).questions:
        times = []
        for answers in workbench.stream_answers(question.text, steerings, decoding):
            times.append(time.perf_counter())
            draft = answers[-1]
        workbench.judge(question.text, draft, offsets, decoding, None)
        reading = time.perf_counter() - times[-1]
        token = (times[-1] - times[0]) / (len(times) - 1)
        waits.append((reading / token, reading))
    in_tokens, in_seconds = zip(*waits[WARM_UP:], strict=True)
    return {
        "confidence_in_tokens": median(in_tokens),
        "confidence_in_tokens_worst": max(in_tokens),
        "confidence_seconds": median(in_seconds),
    }
