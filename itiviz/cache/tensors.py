"""The cache's array files: safetensors files that carry checksums.

Most code reaches these through `entry.Entry`. The file's metadata has one field, "crc32", which
lists, with spaces between them:

1. a checksum of all the arrays' bytes;
2. a hash of their names, dtypes and shapes;
3. optionally a checksum for each layer of one array, so that a layer can be verified by itself.
   That array's first axis is the model's layers, and a layer is one index of it.
"""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from itiviz.cache import budget, keys, store
from itiviz.core.arrays import Arrays
from itiviz.core.errors import DamagedFileError
from itiviz.migration.files import with_shapes_hash

_WHOLE_FILE_CHECKSUMS = 2  # Items 1 and 2 above. The layers' checksums follow them.
_WHOLE_FILE = None
_verified: set[tuple[str | None, int | None]] = set()
"""What this process has verified, as (the file's stamp, a layer or _WHOLE_FILE).

A stamp is a hash of a file's path, size and times, so any write changes it. It is None for a file
that was written so recently that its times cannot be trusted.
"""


def checksum(arrays: Mapping[str, NDArray[Any]]) -> str:
    """Return the CRC-32 of the bytes of these arrays, which must be contiguous."""
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].data, crc)
    return str(crc)


def _shapes_hash(arrays: Mapping[str, NDArray[Any]]) -> str:
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    return keys.fingerprint(shapes)


def _layer_checksum(layer: NDArray[Any], name: str, layer_count: int) -> str:
    shape_hash = keys.fingerprint(_shapes_hash({name: layer}), layer_count)
    return f"{checksum({name: layer})}-{shape_hash}"


def write(path: Path, arrays: Mapping[str, NDArray[Any]], layered: str | None = None) -> None:
    """Write atomically. The array named `layered` gets a checksum for each index of axis 0."""
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    checksums = [checksum(contiguous), _shapes_hash(contiguous)]
    if layered:
        layers = contiguous[layered]
        checksums += [_layer_checksum(layer, layered, len(layers)) for layer in layers]
    # One field, because safetensors writes several in a random order.
    metadata = {"crc32": " ".join(checksums)}
    store.write_bytes(path, save(contiguous, metadata))
    budget.count(path)


def _saved_checksums(file: Any) -> list[str]:
    metadata = file.metadata() or {}
    return list(metadata.get("crc32", "").split())


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            yield file
    except (OSError, SafetensorError, TypeError) as error:
        raise store.damaged(path) from error


def read(path: Path) -> Arrays:
    """Read and verify every array. Raises DamagedFileError if the file is missing or damaged."""
    with _open(path) as file:
        names = file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
        shapes_hash = _shapes_hash(arrays)
        # The first release saved no hash of the shapes, so for its files the actual one is used.
        saved = with_shapes_hash(_saved_checksums(file), shapes_hash)
        if saved[:_WHOLE_FILE_CHECKSUMS] != [checksum(arrays), shapes_hash]:
            raise store.damaged(path)
    return arrays


def read_layer(path: Path, name: str, layer: int, part: slice = slice(None)) -> NDArray[Any]:
    """Read `array[layer, part]`. The layer is verified on first use, and again after any write."""
    with _open(path) as file:
        array = file.get_slice(name)
        stamp = keys.stamp(path)
        is_verified = (stamp, layer) in _verified or (stamp, _WHOLE_FILE) in _verified
        if stamp is None or not is_verified:
            if _is_layer_intact(file, name, layer):
                _verified.add((stamp, layer))
            else:
                # The layer's checksum is missing or wrong, so the whole file is verified instead.
                read(path)  # It raises if the file is damaged.
                _verified.add((stamp, _WHOLE_FILE))
        return np.asarray(array[layer : layer + 1, part][0])


def _is_layer_intact(file: Any, name: str, layer: int) -> bool:
    array = file.get_slice(name)
    actual = _layer_checksum(array[layer], name, array.get_shape()[0])
    layer_checksums = _saved_checksums(file)[_WHOLE_FILE_CHECKSUMS:]
    return layer < len(layer_checksums) and layer_checksums[layer] == actual


def shape(path: Path, name: str) -> list[int]:
    """Read an array's shape from the file's header, which is not verified."""
    with _open(path) as file:
        return list(file.get_slice(name).get_shape())


def is_intact(path: Path) -> bool:
    try:
        read(path)
    except DamagedFileError:
        return False
    return True
