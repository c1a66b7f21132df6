"""The head explorer, which runs in the browser. The Heads page and the report share it."""
