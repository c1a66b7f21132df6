import pytest


@pytest.fixture
def study(tiny_folder, contrast_csv):
    return "--model", tiny_folder, "--data", contrast_csv
