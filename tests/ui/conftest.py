import pytest

from itiviz.backend import jobs
from itiviz.ui.shared import visitor


@pytest.fixture(autouse=True)
def _nothing_of_a_visitor_outlives_its_cache():
    yield
    while jobs._jobs:
        _, job = jobs._jobs.popitem()
        job.stop()
        job.wait()
    visitor._storage.cache_clear()
