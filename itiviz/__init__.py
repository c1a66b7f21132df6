"""A workbench for language-model truthfulness. The names in `__all__` are the public API.

They are imported on first use, so that `import itiviz` waits for no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from itiviz.assumptions.method import Method
    from itiviz.backend.checking import benchmark, check, check_many
    from itiviz.backend.evaluating import compare, evaluate, find_best, sweep
    from itiviz.backend.exporting import bake, load_steering, save_report, save_steering
    from itiviz.backend.workbench import ask, build, steer
    from itiviz.core.errors import ItivizError
    from itiviz.data.catalog import read_data
    from itiviz.figures.heatmap import heatmap
    from itiviz.probing.relation import compare_studies
    from itiviz.probing.saved import open_study, remove_study, studies
    from itiviz.steering.evaluation.grid import Grid
    from itiviz.steering.evaluation.protocol import Protocol
    from itiviz.steering.export.hooks import steered

__all__ = [
    "Grid",
    "ItivizError",
    "Method",
    "Protocol",
    "ask",
    "bake",
    "benchmark",
    "build",
    "check",
    "check_many",
    "compare",
    "compare_studies",
    "evaluate",
    "find_best",
    "heatmap",
    "load_steering",
    "open_study",
    "read_data",
    "remove_study",
    "save_report",
    "save_steering",
    "steer",
    "steered",
    "studies",
    "sweep",
]

_HOMES = {
    "assumptions.method": ("Method",),
    "backend.checking": ("benchmark", "check", "check_many"),
    "backend.workbench": ("ask", "build", "steer"),
    "core.errors": ("ItivizError",),
    "data.catalog": ("read_data",),
    "figures.heatmap": ("heatmap",),
    "probing.relation": ("compare_studies",),
    "probing.saved": ("open_study", "remove_study", "studies"),
    "backend.evaluating": ("compare", "evaluate", "find_best", "sweep"),
    "backend.exporting": ("bake", "load_steering", "save_report", "save_steering"),
    "steering.evaluation.protocol": ("Protocol",),
    "steering.evaluation.grid": ("Grid",),
    "steering.export.hooks": ("steered",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"itiviz.{module}"), name)
    raise AttributeError(f"module 'itiviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
