"""Which heads tell true from false."""
