"""The learned direction: offsets for heads, found by following gradients."""
