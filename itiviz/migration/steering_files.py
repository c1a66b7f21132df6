"""Reading steering files that earlier releases wrote.

A steering file holds vectors to add to a model's attention heads, and a JSON record that describes
them. Today it has two arrays of vectors: "unit_shift" pushes toward true answers, and "false_shift"
toward false ones. Format 1, the first release's, has only "unit_shift", which was subtracted to
push toward false.

Today's record also has two checksums: "crc32" of the arrays, and "record_crc32" of the record.
"""

from typing import Any

from itiviz.cache import records, tensors
from itiviz.core.arrays import Arrays


def upgraded_steering_file(record: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Return a file's record and arrays as today's format would hold them.

    A checksum that the file lacks is filled in so that it matches.
    """
    record = dict(record)
    if record["format"] == 1:
        if "record_crc32" in record:  # It is a later file, whose format number was damaged.
            raise ValueError("Only later formats have this checksum, so the format has changed.")
        arrays = {**arrays, "false_shift": -arrays["unit_shift"]}
        record["crc32"] = tensors.checksum(arrays)
    if "record_crc32" not in record:  # Early files of format 2 lack it too.
        record["record_crc32"] = records.checksum(record)
    return record, arrays
