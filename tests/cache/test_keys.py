import hashlib
import os
import time
from unittest.mock import Mock

from itiviz.cache import keys
from itiviz.cache.digests import file_digest
from itiviz.cache.keys import fingerprint
from itiviz.data import catalog
from itiviz.migration.keys import unless_default


def test_a_fingerprint_depends_on_content_and_its_boundaries():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1})
    different = [("ab", "c"), ("a", "bc"), ("c", "ab"), (["ab", "c"],), (1,), ("1",)]
    assert len({fingerprint(*parts) for parts in different}) == len(different)


def test_an_added_part_counts_once_it_differs_from_the_first_releases():
    assert fingerprint(1, *unless_default(None, catalog.general_text())) == fingerprint(1)
    assert fingerprint(1, *unless_default(None, catalog.general_text()[1:])) != fingerprint(1)


def test_a_large_file_is_read_again_only_after_a_write_even_one_that_keeps_its_time(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(keys, "_SETTLED_SECONDS", 0.05)
    monkeypatch.setattr(hashlib, "file_digest", reads := Mock(wraps=hashlib.file_digest))
    path = tmp_path / "weights"
    for content in (bytes(5_000_000), bytes(4_999_999) + b"1"):
        path.write_bytes(content)
        os.utime(path, (0, 0))
        time.sleep(0.1)
        assert file_digest(path) == file_digest(path) == hashlib.sha256(content).hexdigest()
    assert reads.call_count == 2
