"""File formats, and the column layouts that turn a file's cells into rows."""
