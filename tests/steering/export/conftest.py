import pytest

import itiviz
from tests import tiny


@pytest.fixture
def steering_of(tmp_path):
    """A strong steering of a tiny model of some family, saved in tmp_path/model."""

    def make(family, **options):
        folder = tiny.save(tmp_path / "model", family, **options)
        data = tiny.write_contrast(tmp_path / "data.csv", tiny.contrast_rows(12))
        return itiviz.steer(itiviz.build(folder, data), alpha=5, heads=6)

    return make
