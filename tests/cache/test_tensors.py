import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from safetensors.numpy import load_file, save

from itiviz.cache import tensors
from itiviz.core.errors import DamagedFileError

ARRAY = np.arange(60, dtype=np.float16).reshape(3, 4, 5)


@pytest.fixture
def path(tmp_path):
    tensors.write(tmp_path / "a.safetensors", {"x": ARRAY})
    return tmp_path / "a.safetensors"


@given(arrays.arrays(st.sampled_from(["f2", "f4", "i1", "?"]), arrays.array_shapes(min_side=0)))
def test_arrays_round_trip_as_plain_safetensors(path, array):
    written = {"z": array, "a.transposed": array.T}
    tensors.write(path, written)
    for read in (tensors.read(path), load_file(path)):
        assert read.keys() == written.keys()
        for name in written:
            np.testing.assert_array_equal(read[name], written[name], strict=True)


@pytest.mark.parametrize("layered", [None, "x"])
def test_part_of_a_layer_equals_numpy_indexing(path, layered):
    tensors.write(path, {"x": ARRAY}, layered)
    found = tensors.read_layer(path, "x", 1, slice(2, 4))
    np.testing.assert_array_equal(found, ARRAY[1, 2:4], strict=True)


def test_the_same_arrays_make_the_same_file(path):
    written = set()
    for _ in range(30):
        tensors.write(path, {"x": ARRAY, "y": ARRAY[0]}, layered="x")
        written.add(path.read_bytes())
    assert len(written) == 1


def test_a_layer_is_verified_without_the_others(path):
    tensors.write(path, {"x": ARRAY}, layered="x")
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    np.testing.assert_array_equal(tensors.read_layer(path, "x", 1), ARRAY[1])
    with pytest.raises(DamagedFileError):
        tensors.read_layer(path, "x", 2, slice(1))


@pytest.mark.parametrize(("old", "new"), [(b"F16", b"I16"), (b"[3,4,5]", b"[3,5,4]")])
@pytest.mark.parametrize("layered", [None, "x"])
def test_a_layer_with_a_changed_type_or_shape_is_refused(path, layered, old, new):
    tensors.write(path, {"x": ARRAY}, layered)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(DamagedFileError):
        tensors.read_layer(path, "x", 0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-1],
        lambda content: content[:-1] + b"\x01",
        lambda content: b"\xff" * 16 + content[16:],
        lambda content: save({"x": ARRAY}),
    ],
    ids=["emptied", "truncated", "altered", "bad header", "no checksum"],
)
def test_damage_is_noticed(damage, path):
    assert tensors.is_intact(path)
    path.write_bytes(damage(path.read_bytes()))
    assert not tensors.is_intact(path)
    with pytest.raises(DamagedFileError, match="Build the study again"):
        tensors.read(path)


def test_a_layer_of_a_truncated_or_missing_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:-1])
    for bad in (path, path.with_name("missing")):
        with pytest.raises(DamagedFileError):
            tensors.read_layer(bad, "x", 0)


@pytest.mark.parametrize(
    ("old", "new"), [(b"F16", b"I16"), (b"heads", b"heats"), (b"[2,3]", b"[3,2]")]
)
def test_a_changed_name_type_or_shape_is_noticed(old, new, tmp_path):
    tensors.write(path := tmp_path / "a.safetensors", {"heads": np.ones((2, 3), np.float16)})
    path.write_bytes(path.read_bytes().replace(old, new))
    assert not tensors.is_intact(path)
