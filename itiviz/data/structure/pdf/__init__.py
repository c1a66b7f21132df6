"""Reading a PDF. `document.py` lists the steps, each of which is one module."""
