"""What heads are pushed along. `table.py` lists the directions."""
