"""The Evaluate page's pieces."""
