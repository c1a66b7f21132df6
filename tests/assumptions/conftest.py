import pytest

from itiviz import Method
from itiviz.backend import checking


@pytest.fixture
def states(scripted):
    """Every state of the default method, with scripted stances."""

    def states(question, text, stances=None, cosine=0.8, assumptions=None, reply="", **options):
        scripted.stances, scripted.cosine = stances or {}, cosine
        checker = checking.checker(Method(**options), "wikipedia" if not text else [], text)
        return list(checking.stream_check(question, checker, assumptions, reply))

    return states
