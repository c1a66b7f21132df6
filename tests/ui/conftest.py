import pytest

from itiviz.backend import jobs


@pytest.fixture(autouse=True)
def _no_job_outlives_its_cache():
    yield
    while jobs._jobs:
        _, job = jobs._jobs.popitem()
        job.stop()
        job.wait()
