"""Reads a user's table into labelled rows, whatever its format and its columns.

1. `formats` reads the file into lines of cells, or into JSON objects.
2. `tables` and `headers` find the sheet and the header, and make a `Record` of each row.
3. `schemas` recognises the columns as one of the known layouts.
4. `labels` reads the label column, and `sets` puts it all together as a `Dataset`.

A `FileMapping`, from `mapping`, holds the user's choice of sheet, header row, columns and labels,
for a file in which those cannot be recognised.
"""
