"""Reads a PDF into blocks, as a reader sees it.

1. PDFium gives the visible words of each page, with its lines and form fields (`pdfium`).
2. Running heads and page numbers are dropped (`margins`).
3. The structure comes from the PDF's tags (`tags`), or else from its layout (`layout`).
4. Words that were broken at the end of a line are mended (`hyphens`).
"""

import io
from collections import defaultdict

from pypdfium2 import PdfDocument, PdfiumError, raw

from itiviz.core import limits
from itiviz.core.errors import ItivizError
from itiviz.data.structure.blocks import Block
from itiviz.data.structure.pdf import hyphens, layout, margins, tags
from itiviz.data.structure.pdf.page import Page
from itiviz.data.structure.pdf.pdfium import Gap, read_page

_LISTED_PAGES = 10


def read(file: io.BytesIO) -> tuple[list[Block], list[str]]:
    """Return the PDF's blocks, and notices of the visible content that could not be read.

    A notice, like the message of an error, goes on from the file's name.
    """
    content = file.getvalue()
    with _opened(content) as document:
        pages, gaps = _pages(document)
    notices = [_notice(gap, gaps[gap]) for gap in Gap if gap in gaps]
    if not pages:
        for gap in (Gap.UNDECODED, Gap.DAMAGED):
            if gap in gaps:
                raise ItivizError(_notice(gap, gaps[gap]))

    pages = margins.without_running_heads(pages)
    blocks = tags.blocks_of(content, pages) or layout.blocks_of(pages)
    return hyphens.mended(blocks), notices


def _opened(content: bytes) -> PdfDocument:
    try:
        document = PdfDocument(content)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ItivizError(" is encrypted. Save a copy without a password.") from error
        cause = "it is damaged or cut short" if b"%PDF-" in content else "it is of another format"
        raise ItivizError(f" is not a readable PDF file: {cause}.") from error

    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        raise ItivizError(" is an XFA form, which only Adobe Reader shows. Print it to a new PDF.")
    document.init_forms()
    if len(document) > limits.PDF_PAGES:
        raise ItivizError(f" has {len(document):,} pages; the limit is {limits.PDF_PAGES:,}.")
    return document


def _pages(document: PdfDocument) -> tuple[list[Page], dict[Gap, list[int]]]:
    """Return the pages that have text, and the numbers of the pages that have each kind of gap."""
    pages: list[Page] = []
    numbers_by_gap = defaultdict(list)
    for index in range(len(document)):
        try:
            views, gaps = read_page(document, index)
        except PdfiumError:
            views, gaps = [], {Gap.DAMAGED}
        pages += views
        for gap in gaps:
            numbers_by_gap[gap].append(index + 1)
    return pages, numbers_by_gap


def _notice(gap: Gap, numbers: list[int]) -> str:
    listed = ", ".join(str(number) for number in numbers[:_LISTED_PAGES])
    if len(numbers) > _LISTED_PAGES:
        listed += " …"
    return f" {gap.value} on these pages: {listed}."
