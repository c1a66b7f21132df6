"""Times the whole indexing of long PDFs, beside that of an earlier commit.

python -m benchmarks.documents.pdf_speed f712a5d

Chromium prints the benchmark's documents over and over, with tags and without. Each indexing runs
in a new process with an empty cache. The earlier commit indexes only the longest PDFs.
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

LENGTHS = (125, 250, 500)
COPIES = 35  # Of the documents, which is enough for the longest PDF.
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


def long_document() -> str:
    markdown = MarkdownIt().enable("table")
    texts = [path.read_text(encoding="utf-8") for path in sorted(DOCUMENTS.glob("*/*.md"))]
    html = "".join(markdown.render(text) for text in texts)
    return html.replace("<table>", "<table border=1 cellpadding=4 cellspacing=0>") * COPIES


def print_pdfs(folder: Path) -> dict[tuple[str, int], Path]:
    """Return a PDF of each kind and length."""
    paths = {}
    margin = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(long_document())
        for kind in ("untagged", "tagged"):
            for length in LENGTHS:
                paths[kind, length] = folder / f"{kind}-{length}.pdf"
                page.pdf(
                    path=paths[kind, length],
                    page_ranges=f"1-{length}",
                    tagged=kind == "tagged",
                    display_header_footer=True,
                    margin=margin,
                )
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


def main(commit: str) -> None:
    with TemporaryDirectory() as scratch:
        earlier = check_out(commit, Path(scratch, "earlier"))
        for (_, length), pdf in print_pdfs(Path(scratch)).items():
            seconds = index(REPOSITORY, pdf, "now")
            if length == max(LENGTHS):
                earlier_seconds = index(earlier, pdf, f"at {commit}")
                print(f"That is {earlier_seconds / seconds:.1f} times as fast now.", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
