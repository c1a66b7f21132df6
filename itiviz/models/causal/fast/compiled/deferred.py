"""When a model gets the second copy of its weights that compiled steps read."""

import threading
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from itiviz.models.causal.fast import fused_layers, half_weights
from itiviz.models.device import memory, release

if TYPE_CHECKING:
    from itiviz.models.causal.fast.compiled.steps import CompiledModel, Steps

_WORTH_BYTES = (100e6, 1.5e9)


class Deferred:
    """The copy takes seconds to make, so a command that asks one question never makes it."""

    def __init__(self, module: Any) -> None:
        self._module, self._answers, self._lock = module, 0, threading.Lock()
        self._copy: CompiledModel | None = None

    @property
    def size(self) -> int:
        return copy.size if (copy := self._copy) else 0

    def count_answer(self) -> None:
        """After the second, the copy is made in the background if it is worth its memory."""
        self._answers += 1
        if self._answers == 2:
            (least, most), free = _WORTH_BYTES, memory(torch.device("cpu"))[0]
            if least < half_weights.weight_bytes(self._module) < min(most, free / 6):
                threading.Thread(target=self.prepare, name="compiling").start()

    def prepare(self) -> None:
        """Numba's last-resort thread pool ends the process when two threads use it at once."""
        if not (fused_layers.is_fused(self._module) and half_weights.is_packed(self._module)):
            return
        import numba

        numba.get_num_threads()  # Chooses the pool.
        if numba.config.DISABLE_JIT or numba.threading_layer() == "workqueue":
            return
        from itiviz.models.causal.fast.compiled.steps import CompiledModel

        with self._lock:
            self._copy = self._copy or CompiledModel(self._module)
        release()

    def drop(self) -> None:
        """Answers in progress finish on the copy. Two more bring it back."""
        with self._lock:
            self._copy, self._answers = None, 0

    def begin(self, cache: Any, shifts: Tensor, steps: int) -> "Steps | None":
        return copy.begin(cache, shifts, steps) if (copy := self._copy) else None
