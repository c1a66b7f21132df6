import itertools
import time

import pytest

from itiviz import ItivizError
from itiviz.backend import jobs


def endless(progress):
    for done in itertools.count():
        progress("Counting", done, 10**9)
        time.sleep(0.001)


def test_a_slot_runs_one_job_at_a_time_and_keeps_each_owners_last():
    job = jobs.start("test", "first owner", "Endless", endless, yields=False)
    assert jobs.start("test", "second owner", "Refused", endless, yields=False) is None
    assert (jobs.running("test"), jobs.latest("test", "second owner")) == (job, None)
    job.stop()
    job.wait(10)
    assert (job.running, job.result, job.error) == (False, None, None)
    jobs.start("test", "second owner", "Quick", lambda progress: 7, yields=False).wait(10)
    assert (jobs.latest("test", "second owner").result, jobs.latest("test", "first owner")) == (
        7,
        job,
    )


@pytest.mark.parametrize(
    ("error", "message"),
    [(ItivizError("No such file."), "No such file."), (KeyError("k"), "Unexpected KeyError: 'k'")],
)
def test_a_failure_becomes_a_message(error, message):
    def work(progress):
        raise error

    job = jobs.Job("failing", work, yields=False)
    job.wait(10)
    assert job.error == message


def test_time_left_counts_only_work_done_since_resuming(monkeypatch):
    clock = [100.0]

    def work(progress):
        progress("Reading", 50, 100)
        clock[0] += 20
        progress("Reading", 60, 100)

    monkeypatch.setattr(jobs, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    job = jobs.Job("resumed", work, yields=False)
    job.wait(10)
    assert job.status == jobs.Status("Reading", 60, 100, 80.0)


def test_a_yielding_job_waits_for_the_foreground():
    with jobs.foreground():
        job = jobs.Job("polite", lambda progress: progress("Step", 0, 1) or "done", yields=True)
        job.wait(0.3)
        assert job.running
    job.wait(10)
    assert job.result == "done"
