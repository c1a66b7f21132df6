import errno
from pathlib import Path

import pytest

from itiviz.cache import store
from itiviz.core.errors import ItivizError


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path, monkeypatch):
    def fill_the_disk(path, _):
        path.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "file"
    store.write_bytes(path, b"old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(ItivizError, match=r"No space left on device.*ITIVIZ_CACHE"):
        store.write_bytes(path, b"new")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: b"old"}
