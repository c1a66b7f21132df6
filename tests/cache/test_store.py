import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from itiviz.cache import store
from itiviz.core.errors import DamagedFileError, ItivizError


class Waited(Exception):
    pass


def take_without_waiting(key):
    with store.locked(key, Mock(side_effect=Waited)):
        return True


def test_a_fingerprint_depends_on_content_and_its_boundaries():
    assert store.fingerprint({"a": 1, "b": 2}) == store.fingerprint({"b": 2, "a": 1})
    different = [("ab", "c"), ("a", "bc"), ("c", "ab"), (["ab", "c"],), (1,), ("1",)]
    assert len({store.fingerprint(*parts) for parts in different}) == len(different)


def test_a_record_round_trips_as_json_with_a_format(cache_dir):
    path, record = store.folder("a", "b.json"), {"text": "θ′", "rows": [[1, None]]}
    store.write_record(path, record)
    assert store.read_record(path) == store.find_record(path) == record
    assert f'"format": {store.FORMAT}' in (cache_dir / "a" / "b.json").read_text()
    assert store.folder_size(cache_dir) == path.stat().st_size


@pytest.mark.parametrize(
    "content",
    [None, b"", b'{"format": 1, "a', b"[]", b"7", b"{}", b'{"format": "x"}', b"\xff\xfe\0"],
)
def test_a_damaged_record_is_noticed(content, tmp_path):
    path = tmp_path / "record.json"
    if content is not None:
        path.write_bytes(content)
    assert store.find_record(path) is None
    with pytest.raises(DamagedFileError, match=r"record\.json is missing or damaged"):
        store.read_record(path)


def test_a_newer_format_is_refused_rather_than_rebuilt(tmp_path):
    store.write_record(tmp_path / "record.json", {"format": store.FORMAT + 1})
    with pytest.raises(ItivizError, match="Upgrade itiviz"):
        store.find_record(tmp_path / "record.json")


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


def test_a_cache_that_is_a_file_is_reported(cache_dir):
    cache_dir.touch()
    with pytest.raises(ItivizError, match="Cannot write to the cache"):
        take_without_waiting("key")


def test_a_lock_excludes_other_threads_from_its_key_only():
    with ThreadPoolExecutor(1) as pool:
        with store.locked("key", Mock()):
            assert pool.submit(take_without_waiting, "other").result()
            with pytest.raises(Waited):
                pool.submit(take_without_waiting, "key").result()
        assert pool.submit(take_without_waiting, "key").result()


def test_an_error_passes_through_a_lock_and_releases_it():
    with pytest.raises(FileNotFoundError), store.locked("key", Mock()):
        raise FileNotFoundError
    assert take_without_waiting("key")


def test_a_lock_excludes_another_process_until_it_dies():
    script = (
        "from itiviz.cache import store\nwith store.locked('key', print):\n    input('held\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    root = Path(store.__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script], cwd=root, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(Waited):
            take_without_waiting("key")
        holder.kill()
    assert take_without_waiting("key")
