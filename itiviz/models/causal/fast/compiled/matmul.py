"""A linear layer for a few input rows, with float16 weights and float32 arithmetic.

`linear(pack_linear(weight, bias), x)` replaces `x @ weight.T + bias`. With so few rows, the time
goes on reading the weights from memory. This reads them once, in order, at half their size:

1. `pack_linear` cuts the weight matrix into panels. A panel holds the weights of 32 outputs, stored
   so that the 32 which multiply one input lie side by side.
2. For each input in turn, the kernel loads those 32 weights as a vector, widens them to float32,
   multiplies them by the input, and adds them to 32 running sums. It never sums across a vector.
3. The panels are independent, so they are divided among the threads.
4. A panel is applied to as many rows at once as the CPU's registers hold. Further rows find it in
   the CPU's cache.

Numba has no float16 on a CPU, so the innermost loop, `_add_panel`, is written in LLVM's
intermediate representation (IR). LLVM fits its vectors to the CPU at hand.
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

PANEL_WIDTH = 32
# The most rows whose running sums fit in the vector registers, which AVX-512 has more of.
_ROWS_AT_ONCE = 12 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 3
_HALF_AS_MANY_ROWS = max(_ROWS_AT_ONCE // 2, 3)
# The kernel asks the CPU for the weights that it will need this many inputs later. That reaches
# into the next page of memory, which the CPU's own prefetching does not.
_PREFETCH_DISTANCE = 64

_INT32 = ir.IntType(32)
_FLOAT32 = ir.FloatType()
_FLOAT32_VECTOR = ir.VectorType(_FLOAT32, PANEL_WIDTH)
_FLOAT16_VECTOR = ir.VectorType(ir.HalfType(), PANEL_WIDTH)


class PackedLinear(NamedTuple):
    """A linear layer's parameters, with its outputs padded with zeros to whole panels."""

    panels: NDArray[np.int16]  # (panel, in_features, PANEL_WIDTH), holding the bits of float16.
    bias: Floats  # (panel × PANEL_WIDTH,)

    @property
    def nbytes(self) -> int:
        return self.panels.nbytes + self.bias.nbytes


def pack_linear(weight: Tensor, bias: Tensor | None) -> PackedLinear:
    """Rearrange an (out_features, in_features) weight into panels."""
    out_features = len(weight)
    padding = -out_features % PANEL_WIDTH  # What is missing to a multiple of PANEL_WIDTH.
    padded_weight = torch.nn.functional.pad(weight.half(), (0, 0, 0, padding))
    # (out, in) becomes (panel, PANEL_WIDTH, in), and then (panel, in, PANEL_WIDTH). The float16
    # bits are viewed as int16, which Numba can pass around.
    panels = padded_weight.view(torch.int16).unflatten(0, (-1, PANEL_WIDTH)).mT.contiguous()
    padded_bias = np.zeros(out_features + padding, np.float32)
    if bias is not None:
        padded_bias[:out_features] = bias.numpy()
    return PackedLinear(panels.numpy(), padded_bias)


@njit(cache=True, nogil=True)
def linear(layer: PackedLinear, x: Floats) -> Floats:
    """Map (row, in_features) to (row, padded out_features)."""
    if x.shape[1] != layer.panels.shape[1]:
        raise ValueError("The rows do not fit the matrix.")
    y = np.empty((len(x), len(layer.bias)), np.float32)
    for row in range(len(x)):
        for column in range(y.shape[1]):
            y[row, column] = layer.bias[column]
    _add_all_panels(layer.panels, np.ascontiguousarray(x), y)
    return y


@njit(cache=True, nogil=True, parallel=True)
def _add_all_panels(panels: Any, x: Any, y: Any) -> None:
    """Add the product of x and the weights to y. Each panel fills its own columns of y."""
    for panel in prange(len(panels)):
        panel_address = panels[panel].ctypes.data
        row = 0
        while row < len(x):
            y_address = y[row, panel * PANEL_WIDTH :].ctypes.data
            operands = (panel_address, x[row].ctypes.data, y_address, x.shape[1], y.shape[1])
            rows_left = len(x) - row
            # The number of rows must be a constant, as each number gets machine code of its own.
            if rows_left >= _ROWS_AT_ONCE:
                _add_panel(_ROWS_AT_ONCE, operands)
                row += _ROWS_AT_ONCE
            elif rows_left >= _HALF_AS_MANY_ROWS:
                _add_panel(_HALF_AS_MANY_ROWS, operands)
                row += _HALF_AS_MANY_ROWS
            elif rows_left >= 3:
                _add_panel(3, operands)
                row += 3
            elif rows_left == 2:
                _add_panel(2, operands)
                row += 2
            else:
                _add_panel(1, operands)
                row += 1


@intrinsic(prefer_literal=True)
def _add_panel(_typing_context: Any, num_rows: Any, operands: Any) -> Any:
    """Generate the machine code of this loop, for a constant `num_rows`.

        for k in range(x_width):
            for row in range(num_rows):
                y[row, :PANEL_WIDTH] += panel[k] * x[row, k]

    `operands` holds the addresses of the panel, x and y, and then the widths of x and y. As with
    any Numba intrinsic, this runs while compiling: it gets the arguments' types, and returns a
    signature and a function that emits the instructions.
    """
    rows = range(num_rows.literal_value)

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        """Emit the instructions. `gep` is LLVM's pointer arithmetic: gep(p, [i]) is &p[i]."""
        # `arguments[1]` is the tuple `operands`.
        panel_address = builder.extract_value(arguments[1], 0)
        x_address = builder.extract_value(arguments[1], 1)
        y_address = builder.extract_value(arguments[1], 2)
        x_width = builder.extract_value(arguments[1], 3)
        y_width = builder.extract_value(arguments[1], 4)
        panel = builder.inttoptr(panel_address, _FLOAT16_VECTOR.as_pointer())

        # Each row's running sums start from what y holds. `alloca_once_value` makes a local
        # variable for them, which stays in registers during the loop. `align=1` tells LLVM that an
        # address need not be a multiple of the vector's size.
        y_pointers = []
        sums = []
        for row in rows:
            y_row = _row_pointer(builder, y_address, y_width, row)
            y_pointer = builder.bitcast(y_row, _FLOAT32_VECTOR.as_pointer())
            y_pointers.append(y_pointer)
            sums.append(alloca_once_value(builder, builder.load(y_pointer, align=1)))

        with for_range(builder, x_width) as loop:
            weights_pointer = builder.gep(panel, [loop.index])
            _prefetch(builder, builder.gep(weights_pointer, [_INT32(_PREFETCH_DISTANCE)]))
            # `fpext` widens float16 to float32.
            weights = builder.fpext(builder.load(weights_pointer, align=1), _FLOAT32_VECTOR)
            for row in rows:
                x_row = _row_pointer(builder, x_address, x_width, row)
                x_value = builder.load(builder.gep(x_row, [loop.index]))
                # "contract" lets the multiplication and the addition become one instruction.
                product = builder.fmul(weights, _broadcast(builder, x_value), flags=["contract"])
                new_sum = builder.fadd(builder.load(sums[row]), product, flags=["contract"])
                builder.store(new_sum, sums[row])

        for row in rows:
            builder.store(builder.load(sums[row]), y_pointers[row], align=1)

    return types.void(num_rows, operands), emit


def _row_pointer(builder: Any, address: Any, width: Any, row: int) -> Any:
    """Emit a pointer to the start of a row, in a float32 matrix of this width."""
    matrix = builder.inttoptr(address, _FLOAT32.as_pointer())
    offset = builder.mul(width, width.type(row))
    return builder.gep(matrix, [offset])


def _broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector that has the scalar in all its PANEL_WIDTH elements."""
    # Put the scalar in element 0, and then pick element 0 for every place. `None` means all zeros.
    vector = builder.insert_element(_FLOAT32_VECTOR(ir.Undefined), scalar, _INT32(0))
    all_zero_indices = ir.VectorType(_INT32, PANEL_WIDTH)(None)
    return builder.shuffle_vector(vector, vector, all_zero_indices)


def _prefetch(builder: Any, pointer: Any) -> None:
    """Emit a hint that the CPU should start to fetch this address from memory."""
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
    prefetch = get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    for_reading = _INT32(0)
    moderate_locality = _INT32(2)
    into_data_cache = _INT32(1)
    builder.call(prefetch, [pointer, for_reading, moderate_locality, into_data_cache])
