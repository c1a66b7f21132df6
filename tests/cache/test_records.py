from contextlib import suppress
from itertools import product

import pytest

from itiviz.cache import records, store
from itiviz.core.errors import DamagedFileError, ItivizError


def test_a_record_round_trips_as_json_with_a_format(cache_dir):
    path, record = store.folder("a", "b.json"), {"text": "θ′", "rows": [[1, None]]}
    records.write(path, record)
    assert records.read(path) == records.find(path) == record
    assert f'"format": {records.FORMAT}' in (cache_dir / "a" / "b.json").read_text()
    assert store.folder_size(cache_dir) == path.stat().st_size


@pytest.mark.parametrize(
    "content",
    [None, b"", b'{"format": 1, "a', b"[]", b"7", b"{}", b'{"format": "x"}', b"\xff\xfe\0"],
)
def test_a_damaged_record_is_noticed(content, tmp_path):
    path = tmp_path / "record.json"
    if content is not None:
        path.write_bytes(content)
    assert records.find(path) is None
    with pytest.raises(DamagedFileError, match=r"record\.json is missing or damaged"):
        records.read(path)


def test_a_newer_format_is_refused_rather_than_rebuilt(tmp_path):
    records.write(tmp_path / "record.json", {"format": records.FORMAT + 1})
    with pytest.raises(ItivizError, match="Upgrade itiviz"):
        records.find(tmp_path / "record.json")


def test_no_changed_byte_goes_unnoticed(tmp_path):
    records.write(path := tmp_path / "a.json", record := {"kl": 0.25, "rows": [[1, "a"]]})
    whole = path.read_bytes()
    for place, change in product(range(len(whole)), (1, 3)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ change]) + whole[place + 1 :])
        with suppress(ItivizError):
            assert records.read(path) == record
