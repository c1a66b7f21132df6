"""The steps by which `markup.py` reads HTML, and the conversion of Markdown to HTML."""
