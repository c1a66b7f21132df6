"""A study, how it is built, and how it is kept."""
