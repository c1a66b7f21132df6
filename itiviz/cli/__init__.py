"""The `itiviz` command line, which is built with the Typer library. It starts in `main.py`."""
