"""The causal language model that itiviz probes and steers.

Start with `model`, which wraps a transformers model. `heads` finds its attention heads, and
`intervention` adds vectors to them. `texts` and `encoding` turn questions into tokens. `decoding`
and `batched` generate answers, and `gradients` differentiates scores by the added vectors.
"""
