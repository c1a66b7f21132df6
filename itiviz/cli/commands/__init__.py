"""The subcommands of `itiviz`, which `main.py` registers.

Each is a function. Its parameters become its options, and its docstring is its --help text.
"""
