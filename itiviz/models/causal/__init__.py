"""The causal language model: its heads, what is added to them, decoding and gradients."""
