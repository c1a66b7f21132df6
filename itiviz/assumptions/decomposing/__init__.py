"""From a question to the statements that it takes for granted. `decomposer.py` is the way in."""
