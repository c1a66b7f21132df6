"""Running a causal language model, reading its attention heads' outputs, and steering it.

To steer the model is to add vectors to those outputs, which changes what it writes.

Start with `model`, which wraps a transformers model. `heads` finds its attention heads, and
`intervention` adds the vectors. `texts` and `encoding` turn questions into tokens. `decoding` and
`batched` generate answers. `gradients` finds how answers' probabilities depend on the vectors.
"""
