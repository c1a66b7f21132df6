"""Reading benchmark runs that earlier releases saved with fewer fields.

A run is the saved result of scoring one method of finding false assumptions on labelled questions.
"""

from pathlib import Path
from typing import Any

# The options that methods have gained since, with the fixed values that they had before.
_METHOD_DEFAULTS: dict[str, Any] = {
    "caution": 0.5,  # The probability above which an assumption is called false.
    "train": [],  # The data sets on which the method is trained.
}


def upgraded_run(record: dict[str, Any]) -> dict[str, Any]:
    """Return a run's record with the missing options of its method filled in."""
    method = dict(record["method"])
    for option, default in _METHOD_DEFAULTS.items():
        method.setdefault(option, default)
    return {**record, "method": method}


def is_data_file(file: Path, recorded_path: str, recorded_name: str) -> bool:
    """Tell whether a run's questions came from this file.

    The first release recorded only the file's name, so its runs have an empty `recorded_path`.
    """
    if recorded_path:
        return recorded_path == str(file)
    return recorded_name == file.name
