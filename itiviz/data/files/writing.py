"""Tables for download."""

import csv
import io
from collections.abc import Mapping, Sequence


def to_csv(records: Sequence[Mapping[str, object]]) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_inert, records[0]))
    writer.writerows(map(_inert, record.values()) for record in records)
    return buffer.getvalue().encode("utf-8-sig", errors="replace")


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
