"""The documents as people's programs save them: Word by LibreOffice, PDF by Chromium."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright


def by_libreoffice(source, target):
    """Convert a document to the format that the target's suffix names."""
    kind = {".docx": "docx:MS Word 2007 XML", ".pdf": "pdf"}[target.suffix]
    with TemporaryDirectory() as scratch:
        options = [f"-env:UserInstallation={Path(scratch, 'profile').as_uri()}", "--headless"]
        if source.suffix == ".html":
            options.append("--infilter=HTML (StarWriter)")
        command = ["soffice", *options, "--convert-to", kind, "--outdir", scratch, source]
        subprocess.run(command, check=True, capture_output=True)
        shutil.move(Path(scratch, source.stem + target.suffix), target)
    return target


def by_chromium(source, target, *, tagged=True):
    """With the date, title and page number in the margins. Its print dialogue tags a PDF."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(source.read_text(encoding="utf-8"))
        margin = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
        page.pdf(path=target, tagged=tagged, display_header_footer=True, margin=margin)
    return target


def save(sources, folder, *, tagged=True):
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(sources.iterdir()):
        if source.name.endswith(".pdf.html"):
            by_chromium(source, folder / source.stem, tagged=tagged)
        elif source.name.endswith(".docx.html"):
            by_libreoffice(source, folder / source.stem)
        elif source.suffix != ".csv":
            shutil.copy(source, folder)
