import pytest

from itiviz.backend import jobs


@pytest.fixture(autouse=True)
def _no_job_outlives_its_cache():
    yield
    for job in filter(
        None,
        map(
            jobs.latest,
            ("build", "effect", "meter", "umap", "heads", "benchmark", "evaluate", "learn"),
        ),
    ):
        job.stop()
        job.wait()
