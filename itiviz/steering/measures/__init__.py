"""Single figures of a steering, each measured once and kept, and the truth meter."""
