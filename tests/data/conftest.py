import pytest

from itiviz.data.catalog import read_data


@pytest.fixture
def read(tmp_path):
    """Write `content` to a file called `name`, and read it as a user's data."""

    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(tmp_path / name, **options)

    return write_and_read
