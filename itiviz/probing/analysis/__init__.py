"""What a built study shows: projections, summaries and its relation to another."""
