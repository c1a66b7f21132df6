"""Command-line options that several commands share, bundled as dataclasses."""
