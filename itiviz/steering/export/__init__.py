"""Taking a steering out of itiviz.

It can be a small file (`files.py`), hooks on the user's own model (`hooks.py`), or new biases in a
model folder (`baking.py`) or in a GGUF file (`gguf_files.py`).
"""
