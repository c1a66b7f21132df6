"""Matrices of 16-bit weights under float32 arithmetic, and their product with a few rows.

`PANEL` outputs lie side by side, so that the product reads memory in order and never sums across
a vector. LLVM fits the vectors to the CPU.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba import njit, prange, types
from numba.core.cgutils import alloca_once_value, for_range, get_or_insert_function
from numba.extending import intrinsic
from numpy.typing import NDArray
from torch import Tensor

from itiviz.core.arrays import Floats

ROWS, PANEL = 3, 32
_AHEAD = 64  # Inputs. Fetching that far ahead crosses pages, where the CPU's own guess stops.
_REAL, _WORD = ir.FloatType(), ir.IntType(32)
_REALS, _HALVES = ir.VectorType(_REAL, PANEL), ir.VectorType(ir.HalfType(), PANEL)


class Matrix(NamedTuple):
    """`weights` is (panel, input, PANEL), in float16's bits."""

    weights: NDArray[np.int16]
    bias: Floats


def in_panels(weight: Tensor, bias: Tensor | None) -> Matrix:
    """`weight` is (output, input). Outputs are padded with zeros to whole panels."""
    padding = 0, -len(weight) % PANEL
    padded = torch.nn.functional.pad(weight.half(), (0, 0, *padding))
    return Matrix(
        padded.view(torch.int16).unflatten(0, (-1, PANEL)).mT.contiguous().numpy(),
        np.pad(np.zeros(len(weight), np.float32) if bias is None else bias.numpy(), padding),
    )


def _spread(code: Any, number: Any) -> Any:
    first = code.insert_element(_REALS(ir.Undefined), number, _WORD(0))
    return code.shuffle_vector(first, first, ir.VectorType(_WORD, PANEL)(None))


@intrinsic(prefer_literal=True)
def _add_panel(_: Any, rows: Any, places: Any) -> Any:
    """y[row, :PANEL] += Σ weights[k] × x[row, k], compiled for each number of rows.

    `places` has the addresses of the weights, x and y, and then the widths of x and y.
    """

    def emit(_: Any, code: Any, __: Any, given: Any) -> None:
        weights, x, y, inputs, outputs = (code.extract_value(given[1], n) for n in range(5))

        def row_of(address: Any, width: Any, row: int) -> Any:
            start = code.inttoptr(address, _REAL.as_pointer())
            return code.gep(start, [code.mul(width, width.type(row))])

        numbers = range(rows.literal_value)
        weights = code.inttoptr(weights, _HALVES.as_pointer())
        ys = [code.bitcast(row_of(y, outputs, n), _REALS.as_pointer()) for n in numbers]
        sums = [alloca_once_value(code, code.load(row, align=1)) for row in ys]
        hint = ir.FunctionType(ir.VoidType(), [weights.type, _WORD, _WORD, _WORD])
        prefetch = get_or_insert_function(code.module, hint, "llvm.prefetch.p0")
        with for_range(code, inputs) as loop:
            place = code.gep(weights, [loop.index])
            code.call(prefetch, [code.gep(place, [_WORD(_AHEAD)]), _WORD(0), _WORD(2), _WORD(1)])
            wide = code.fpext(code.load(place, align=1), _REALS)
            for n, total in enumerate(sums):
                number = code.load(code.gep(row_of(x, inputs, n), [loop.index]))
                term = code.fmul(wide, _spread(code, number), flags=["contract"])
                code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
        for row, total in zip(ys, sums, strict=True):
            code.store(code.load(total), row, align=1)

    return types.void(rows, places), emit


@njit(cache=True, nogil=True, parallel=True)
def _accumulate(weights: Any, x: Any, y: Any) -> None:
    for panel in prange(len(weights)):
        part = y[0, panel * PANEL :]
        places = weights[panel].ctypes.data, x.ctypes.data, part.ctypes.data, x.shape[1], y.shape[1]
        if len(x) == 1:
            _add_panel(1, places)
        elif len(x) == 2:
            _add_panel(2, places)
        else:
            _add_panel(ROWS, places)


@njit(cache=True, nogil=True)
def product(matrix: Matrix, x: Floats) -> Floats:
    """(row, input) to (row, padded output), for at most ROWS rows."""
    if not 0 < len(x) <= ROWS or x.shape[1] != matrix.weights.shape[1]:
        raise ValueError("The rows do not fit the matrix.")
    y = np.empty((len(x), len(matrix.bias)), np.float32)
    for row in range(len(x)):
        for column in range(y.shape[1]):
            y[row, column] = matrix.bias[column]
    _accumulate(matrix.weights, np.ascontiguousarray(x), y)
    return y
