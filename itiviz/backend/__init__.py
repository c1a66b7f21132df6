"""The operations behind the public API, and long jobs."""
