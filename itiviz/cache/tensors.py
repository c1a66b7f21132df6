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

from itiviz.cache import keys, store
from itiviz.core.arrays import Arrays
from itiviz.core.errors import DamagedFileError

_verified: set[str | None] = set()


def checksum(arrays: Mapping[str, NDArray[Any]]) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].data, crc)
    return str(crc)


def _layout(arrays: Mapping[str, NDArray[Any]]) -> str:
    """What the checksum leaves out. Format 1 did not record it."""
    return keys.fingerprint({name: (each.dtype.str, each.shape) for name, each in arrays.items()})


def write(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    store.write_bytes(
        path, save(contiguous, {"crc32": f"{checksum(contiguous)} {_layout(contiguous)}"})
    )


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
        if (file.metadata() or {}).get("crc32") not in (crc, f"{crc} {_layout(arrays)}"):
            raise store.damaged(path)
    return arrays


def read_slice(path: Path, name: str, index: tuple[slice, ...]) -> NDArray[Any]:
    """Part of one array. The whole file is verified first, and again after any write to it."""
    with _opened(path) as file:
        if not (stamp := keys.stamp(path)) or stamp not in _verified:
            read(path)
            _verified.add(stamp)
        return np.asarray(file.get_slice(name)[index])


def is_intact(path: Path) -> bool:
    try:
        read(path)
    except DamagedFileError:
        return False
    return True
