"""What a steering does to many questions and at what cost: one setting, a grid, comparisons."""
