"""The ways of deciding whether a question has a false assumption. `table.py` lists them."""
