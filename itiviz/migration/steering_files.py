"""Reading a steering file of format 1, which has no checksums and only one shift."""

from typing import Any

from itiviz.cache import records, tensors
from itiviz.core.arrays import Arrays


def upgraded_steering_file(record: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Return a file's record and arrays as today's format would hold them.

    A checksum that the file lacks is filled in so that it matches.
    """
    record = dict(record)
    if record["format"] == 1:
        if "record_crc32" in record:
            raise ValueError("Only later formats have this checksum, so the format has changed.")
        arrays = {**arrays, "false_shift": -arrays["unit_shift"]}  # One shift served both signs.
        record["crc32"] = tensors.checksum(arrays)
    if "record_crc32" not in record:  # Early files of format 2 lack it too.
        record["record_crc32"] = records.checksum(record)
    return record, arrays
