"""The causal language model, what is added to its heads, and gradients through it."""
