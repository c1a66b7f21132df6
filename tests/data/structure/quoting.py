"""Reads a file as a check does, and gives its units as short strings."""

from itiviz.data.structure.reading import read_file
from itiviz.evidence.passages import passages


def quotes(document):
    """Each unit as "section|quote", or as only its quote where it has no section."""
    found = []
    for passage in passages(document):
        section = " > ".join(passage.section)
        found += [f"{section}|{excerpt.as_quote}".lstrip("|") for excerpt in passage.excerpts]
    return found


def read(folder, name, content):
    """Write the file and read it. Return its quotes, and then its notices."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    contents = read_file(path)
    return [quote for each in contents.documents for quote in quotes(each)] + contents.skipped
