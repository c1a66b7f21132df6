"""A workbench for language-model truthfulness. The names in `__all__` are the public API.

They are imported on first use, so that `import itiviz` waits for no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from itiviz.backend.workbench import ask, build, check, steer
    from itiviz.core.errors import ItivizError
    from itiviz.data.catalog import read_data
    from itiviz.figures.heatmap import heatmap
    from itiviz.probing.saved import open_study, remove_study, studies

__all__ = [
    "ItivizError",
    "ask",
    "build",
    "check",
    "heatmap",
    "open_study",
    "read_data",
    "remove_study",
    "steer",
    "studies",
]

_HOMES = {
    "backend.workbench": ("ask", "build", "check", "steer"),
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
