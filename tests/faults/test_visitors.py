"""Several visitors who share one model, and visitors who leave."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import itiviz
from itiviz.backend import checking, jobs, workbench
from itiviz.models.causal.texts import Decoding
from itiviz.models.pool import pool
from tests.close import about

ALPHAS = (-16, -8, -4, -2, 2, 4, 8, 16)


def test_eight_at_once_each_get_the_answer_that_they_would_alone(tiny_study):
    steering, together = itiviz.steer(tiny_study, alpha=1, heads=8), threading.Barrier(len(ALPHAS))

    def ask(alpha):
        answer = itiviz.ask(f"Why {alpha % 3}?", steering.at(alpha), max_tokens=8, temperature=0.5)
        return answer.baseline, answer.steered, answer.kl

    def ask_together(alpha):
        together.wait(60)
        return ask(alpha)

    with ThreadPoolExecutor(len(ALPHAS)) as pool:
        shared = list(pool.map(ask_together, ALPHAS))
    for measurement in steering.study.home.glob("measurements/*"):
        measurement.unlink()
    assert shared == about([ask(alpha) for alpha in ALPHAS])
    assert len({steered for _, steered, _ in shared}) > len(ALPHAS) / 2


def answering(study):
    return workbench.stream_answers("Why?", [itiviz.steer(study, alpha=4)], Decoding())


def a_check(study):
    method = itiviz.Method("zero-shot", model=study.model.name)
    return checking.stream_check("Why?", checking.checker(method, "none"))


@pytest.mark.parametrize("start", [answering, a_check])
@pytest.mark.parametrize("leave", ["closed", "dropped", "interrupted"])
def test_an_abandoned_stream_frees_the_model_and_the_paused_jobs(start, leave, tiny_study):
    stream = start(tiny_study)
    next(stream), next(stream)
    job = jobs.Job("Background", lambda progress: progress("", 0, 0) or "done", yields=True)
    assert jobs._waiting
    assert job.result is None
    if leave == "closed":
        stream.close()
    elif leave == "dropped":
        del stream
    else:
        with pytest.raises(KeyboardInterrupt):
            stream.throw(KeyboardInterrupt)
    assert not jobs._waiting
    assert not pool.causal(tiny_study.model).exclusive().locked()
    job.wait(60)
    assert job.result == "done"
