"""The operations behind the Python API, the web app and the command line, and background jobs."""
