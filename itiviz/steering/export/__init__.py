"""Taking a steering, the vectors that are added to some attention heads, out of itiviz.

It can be saved as a small file (`files.py`), or applied as hooks to the user's own model
(`hooks.py`). It can also be added to the attention biases in a copy of the model: a transformers
folder (`baking.py`) or a GGUF file for llama.cpp (`gguf_files.py`).
"""
