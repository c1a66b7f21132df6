"""Building a model in half precision without changing torch's default dtype.

transformers switches the default dtype while it builds a model. That default belongs to the whole
process, so meanwhile another thread's `torch.zeros(3)`, or its division of two integer tensors,
would come out in bfloat16.

Within `keep_default_dtype`, transformers gets a `TorchFunctionMode` in place of that switch. The
mode converts each new tensor to the wanted dtype, and acts only in the thread that entered it.
Models that are loaded outside the block, such as a user's own, are built as transformers would.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import modeling_utils

_TENSOR_FACTORIES = (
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
_is_keeping_default = ContextVar("is_keeping_default", default=False)


@contextmanager
def keep_default_dtype() -> Iterator[None]:
    """Stop this thread's `from_pretrained` and `from_config` changing torch's default dtype."""
    _patch_transformers()
    token = _is_keeping_default.set(True)
    try:
        yield
    finally:
        _is_keeping_default.reset(token)


@cache
def _patch_transformers() -> None:
    """Wrap the context manager with which transformers switches the default dtype, once.

    `@cache` is what makes it happen only once. `local_torch_dtype` is not a public part of
    transformers, so no other function uses it.
    """
    switch_default = modeling_utils.local_torch_dtype

    def use_dtype(dtype: torch.dtype, *args: Any, **kwargs: Any) -> AbstractContextManager[Any]:
        if _is_keeping_default.get() and dtype.is_floating_point:
            return _ThreadDefaultDtype(dtype)
        return switch_default(dtype, *args, **kwargs)

    modeling_utils.local_torch_dtype = use_dtype  # type: ignore[assignment]


class _ThreadDefaultDtype(TorchFunctionMode):
    """While it is active, a new tensor that would have had the default dtype gets `dtype`."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func not in _TENSOR_FACTORIES or kwargs.get("dtype") is not None:
            return result
        if result.dtype == torch.get_default_dtype():
            return result.to(self._dtype)
        return result
