"""Reading and validating data sets and documents, and the built-in data."""
