"""Building a model in half precision without changing torch's default dtype.

transformers switches the default while it builds a model. That default belongs to the whole
process, so another thread's `torch.zeros(3)`, or its division of two integer tensors, would come
out in bfloat16 meanwhile. Within `left_alone`, a torch function mode gives new tensors their dtype
instead, and a mode belongs to one thread. Models that others load are built as ever.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import modeling_utils

_CREATORS = (
    torch.arange,
    torch.empty,
    torch.eye,
    torch.full,
    torch.linspace,
    torch.ones,
    torch.rand,
    torch.randn,
    torch.tensor,
    torch.zeros,
)
_is_left_alone = ContextVar("is_left_alone", default=False)
_switch_default = modeling_utils.local_torch_dtype


class _CreatingIn(TorchFunctionMode):
    """A new tensor that would have had the default dtype gets this one."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func not in _CREATORS or kwargs.get("dtype") is not None:
            return result
        return result.to(self._dtype) if result.dtype == torch.get_default_dtype() else result


def _building_in(dtype: torch.dtype, *args: Any, **kwargs: Any) -> AbstractContextManager[Any]:
    if _is_left_alone.get() and dtype.is_floating_point:
        return _CreatingIn(dtype)
    return _switch_default(dtype, *args, **kwargs)


@contextmanager
def left_alone() -> Iterator[None]:
    """This thread's `from_pretrained` and `from_config` keep the default dtype as it is."""
    modeling_utils.local_torch_dtype = _building_in  # type: ignore[assignment]
    token = _is_left_alone.set(True)
    try:
        yield
    finally:
        _is_left_alone.reset(token)
