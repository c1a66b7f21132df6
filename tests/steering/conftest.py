import pytest

from itiviz.models.pool import pool


@pytest.fixture
def passes(tiny_study):
    """Grows by one with each forward pass of the study's model."""
    seen = []
    with pool.causal(tiny_study.model).module.register_forward_hook(lambda *_: seen.append(1)):
        yield seen
