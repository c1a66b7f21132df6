"""Faster ways to run the causal language model, each with the same result as plain code.

Every module says what plain code it replaces, and a test compares the two.

For running the model over many given texts:

- `packing` joins the texts into one sequence, in which a shared prefix appears once.
- `attention` skips the parts of that sequence that a token cannot see.
- `replay` reuses the unchanged parts of an earlier pass over the same texts.
- `bfloat16` and `stacked_attention` multiply in bfloat16. They alone change results, slightly.

For generating on a CPU:

- `half_weights` stores the weights in 16 bits.
- `fused_layers` rewrites a decoder layer in fewer operations.
- `prompt_cache` remembers the key-value caches of the latest prompts.
- `compiled` runs each new token through machine code that Numba compiles.
"""
