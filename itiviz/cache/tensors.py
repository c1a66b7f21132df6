"""Safetensors files that carry a checksum of their arrays."""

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

_verified: set[tuple[str | None, int | None]] = set()


def checksum(arrays: Mapping[str, NDArray[Any]]) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].data, crc)
    return str(crc)


def _layout(arrays: Mapping[str, NDArray[Any]]) -> str:
    """What the checksum leaves out. Format 1 did not record it."""
    return keys.fingerprint({name: (each.dtype.str, each.shape) for name, each in arrays.items()})


def _layer_checksum(layer: NDArray[Any], name: str, count: int) -> str:
    return f"{checksum({name: layer})}-{keys.fingerprint(_layout({name: layer}), count)}"


def write(path: Path, arrays: Mapping[str, NDArray[Any]], layered: str | None = None) -> None:
    """The `layered` array also gets a checksum for each index of its first axis."""
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    sums = [checksum(contiguous), _layout(contiguous)]
    if layered:
        layers = contiguous[layered]
        sums += [_layer_checksum(each, layered, len(layers)) for each in layers]
    # One entry, as safetensors writes several in a random order.
    store.write_bytes(path, save(contiguous, {"crc32": " ".join(sums)}))
    budget.count(path)


def _sums(file: Any) -> tuple[list[str], list[str]]:
    """Those of the whole file, and those of its layers."""
    sums = (file.metadata() or {}).get("crc32", "").split()
    return sums[:2], sums[2:]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            yield file
    except (OSError, SafetensorError, TypeError) as error:
        raise store.damaged(path) from error


def read(path: Path) -> Arrays:
    """Every array, verified against the checksum."""
    with _opened(path) as file:
        names = file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
        crc = checksum(arrays)
        if _sums(file)[0] not in ([crc], [crc, _layout(arrays)]):
            raise store.damaged(path)
    return arrays


def read_layer(path: Path, name: str, layer: int, part: slice = slice(None)) -> NDArray[Any]:
    """`array[layer, part]`, verified on first use and again after any write to the file.

    Where the layer's own checksum is missing or wrong, the whole file's decides.
    """
    with _opened(path) as file:
        array, stamp = file.get_slice(name), keys.stamp(path)
        if not stamp or _verified.isdisjoint({(stamp, layer), (stamp, None)}):
            sums = _sums(file)[1][layer : layer + 1]
            is_sound = sums == [_layer_checksum(array[layer], name, array.get_shape()[0])]
            if not is_sound:
                read(path)
            _verified.add((stamp, layer if is_sound else None))
        return np.asarray(array[layer : layer + 1, part][0])


def shape(path: Path, name: str) -> list[int]:
    """From the header, which is not verified."""
    with _opened(path) as file:
        return list(file.get_slice(name).get_shape())


def is_intact(path: Path) -> bool:
    try:
        read(path)
    except DamagedFileError:
        return False
    return True
