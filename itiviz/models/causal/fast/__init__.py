"""Faster ways to run the causal language model, each with the same result as plain code.

Every module says what plain code it replaces, and a test compares the two.

- Reading and scoring many texts: `packing`, `attention` and `replay`.
- Generating on a CPU: `half_weights`, `fused_layers`, `prompt_cache` and `compiled`.
"""
