"""Reading benchmark runs that earlier releases saved with fewer fields."""

from pathlib import Path
from typing import Any

_METHOD_DEFAULTS: dict[str, Any] = {"caution": 0.5, "train": []}


def upgraded_run(record: dict[str, Any]) -> dict[str, Any]:
    """Return a run's record with every option of its method, as it was before it could be set."""
    method = dict(record["method"])
    for option, default in _METHOD_DEFAULTS.items():
        method.setdefault(option, default)
    return {**record, "method": method}


def is_data_file(file: Path, recorded_path: str, recorded_name: str) -> bool:
    """Tell whether a run's questions came from this file. Format 1 recorded only a file's name."""
    if recorded_path:
        return recorded_path == str(file)
    return recorded_name == file.name
