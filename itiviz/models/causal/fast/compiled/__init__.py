"""Generating several answers at once on a CPU, with machine code that Numba compiles.

It replaces the model's forward pass on one new token, where the overhead of torch's many small
operations takes much of the time. The logits are the same, up to rounding.

- `lazy` decides when compiling is worth its time and memory.
- `model` holds a copy of the weights, and steps through the layers.
- `layers` is the arithmetic of one decoder layer.
- `matmul` is the matrix product.
"""
