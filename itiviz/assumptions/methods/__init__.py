"""The ways of checking a question. `table.py` lists them."""
