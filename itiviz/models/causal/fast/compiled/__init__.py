"""A decoding step in machine code, for a few rows on a CPU."""
