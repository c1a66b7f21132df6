"""Taking a steering, the vectors that are added to some attention heads, out of itiviz.

It can be saved as a small file (`files.py`), or applied as hooks to the user's own model
(`hooks.py`). It can also be added to the attention biases in a copy of the model: a transformers
folder (`baking.py`) or a GGUF file for llama.cpp (`gguf_files.py`).

A steering comes back in from such a file, from the Hugging Face hub (`hub.py`), or from the user's
own arrays (`custom.py`). `card.py` describes an export for the hub.
"""
