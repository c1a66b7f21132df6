import pytest

from tests import tiny


@pytest.fixture(scope="session", params=tiny.FAMILIES)
def family_model(request):
    return tiny.causal(request.param)
