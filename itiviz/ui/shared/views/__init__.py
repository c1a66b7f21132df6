"""The records of the view that belong to one page each. `view.py` joins them."""
