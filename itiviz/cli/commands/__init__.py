"""The commands, which `main.py` lists."""
