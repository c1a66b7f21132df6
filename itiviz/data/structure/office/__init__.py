"""Readers of Word, PowerPoint, Excel and OpenDocument files. All run in `unpacking`'s child.

The anydoc library reads texts and slides, with their styles, numbering, tables and equations. It
also reads what is hidden, and misses a few things that are shown. So `word`, `slides` and
`opendocument` first edit the file's XML until it says what a reader sees, and `tree` then converts
the result. `spreadsheet` reads each sheet of a workbook as a grid of displayed text.
"""
