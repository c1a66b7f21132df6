"""A word that only private text holds, and where it lies in a folder."""

MARKER = "zqxjkvbw"


def traces(folder, marker=MARKER):
    """Its first letters are not sought, as a keyword index can leave those out."""
    files = (path for path in folder.rglob("*") if path.is_file())
    wanted = marker[2:].encode()
    return sorted(str(f.relative_to(folder)) for f in files if wanted in f.read_bytes().lower())
