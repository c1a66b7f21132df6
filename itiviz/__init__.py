"""A workbench for language-model truthfulness. The names in `__all__` are the public API.

They are imported on first use, so that `import itiviz` waits for no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from itiviz.assumptions.method import Method
    from itiviz.backend.checking import benchmark, check, check_many
    from itiviz.backend.workbench import ask, build, steer
    from itiviz.core.errors import ItivizError
    from itiviz.data.catalog import read_data
    from itiviz.figures.heatmap import heatmap
    from itiviz.probing.saved import open_study, remove_study, studies

__all__ = [
    "ItivizError",
    "Method",
    "ask",
    "benchmark",
    "build",
    "check",
    "check_many",
    "heatmap",
    "open_study",
    "read_data",
    "remove_study",
    "steer",
    "studies",
]

_HOMES = {
    "assumptions.method": ("Method",),
    "backend.checking": ("benchmark", "check", "check_many"),
    "backend.workbench": ("ask", "build", "steer"),
    "core.errors": ("ItivizError",),
    "data.catalog": ("read_data",),
    "figures.heatmap": ("heatmap",),
    "probing.saved": ("open_study", "remove_study", "studies"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"itiviz.{module}"), name)
    raise AttributeError(f"module 'itiviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
