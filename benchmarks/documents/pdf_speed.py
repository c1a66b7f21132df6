"""Times the whole indexing of long PDFs, beside that of an earlier commit.

python -m benchmarks.documents.pdf_speed f712a5d [untagged | tagged]

The PDFs repeat the benchmark's documents as Chromium prints them. Each indexing runs in a new
process with an empty cache. The earlier commit indexes only the longest PDF.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from pypdfium2 import PdfDocument

LENGTHS = (125, 250, 500)
DOCUMENTS = Path(__file__).parent
REPOSITORY = DOCUMENTS.parents[1]
TIMING = """
import json, os, sys
from itiviz.evidence.collection import open_collection

before = os.times()
open_collection(sys.argv[1])
after = os.times()
processor = sum(after[:4]) - sum(before[:4])  # That of the process that unpacks the PDF too.
print(json.dumps([after.elapsed - before.elapsed, processor]))
"""


def print_documents(copies: int, *, tagged: bool, pages: str = "") -> bytes:
    """Print so many copies of the Markdown documents. `pages` is a range to keep, such as 1-9."""
    markdown = MarkdownIt().enable("table")
    texts = [path.read_text(encoding="utf-8") for path in sorted(DOCUMENTS.glob("*/*.md"))]
    html = "".join(markdown.render(text) for text in texts)
    html = html.replace("<table>", "<table border=1 cellpadding=4 cellspacing=0>")
    margin = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(html * copies, timeout=0)
        return page.pdf(page_ranges=pages, tagged=tagged, margin=margin)


def write_pdfs(folder: Path, kind: str) -> list[Path]:
    """Write a PDF of each length. Copied pages lose their tags, so tagged ones are printed."""
    one_copy = PdfDocument(print_documents(1, tagged=False))
    paths = []
    for length in LENGTHS:
        path = folder / f"{kind}-{length}.pdf"
        if kind == "tagged":
            copies = length // (len(one_copy) - 1) + 1
            path.write_bytes(print_documents(copies, tagged=True, pages=f"1-{length}"))
        else:
            document = PdfDocument.new()
            document.import_pages(one_copy, [number % len(one_copy) for number in range(length)])
            document.save(path)
        paths.append(path)
    return paths


def check_out(commit: str, folder: Path) -> Path:
    command = ["git", "-C", str(REPOSITORY), "archive", commit, "itiviz"]
    archive = subprocess.run(command, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def index(code: Path, pdf: Path, label: str) -> float:
    """Index a PDF with the itiviz in this folder. Print both times, and return the processor's."""
    with TemporaryDirectory() as cache:
        environment = {**os.environ, "ITIVIZ_CACHE": cache, "PYTHONPATH": str(code)}
        command = [sys.executable, "-c", TIMING, str(pdf)]
        output = subprocess.check_output(command, cwd=code, env=environment)
    wall, processor = json.loads(output)
    print(f"{pdf.stem}, {label}: {wall:.1f} s, and {processor:.1f} s of processor time", flush=True)
    return float(processor)


def main(commit: str, kind: str = "untagged") -> None:
    with TemporaryDirectory() as scratch:
        pdfs = write_pdfs(Path(scratch), kind)
        seconds = [index(REPOSITORY, pdf, "now") for pdf in pdfs]
        earlier = check_out(commit, Path(scratch, "earlier"))
        earlier_seconds = index(earlier, pdfs[-1], f"at {commit}")
    print(f"The longest is indexed {earlier_seconds / seconds[-1]:.1f} times as fast now.")


if __name__ == "__main__":
    main(*sys.argv[1:])
