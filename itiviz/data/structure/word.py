"""A Word document as blocks."""

import io
import re
from zipfile import ZipFile

import mammoth

from itiviz.core.errors import ItivizError
from itiviz.data.structure import markup
from itiviz.data.structure.blocks import Block

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ol > li:fresh
p[style-name='List Heading'] => dl > dt:fresh
p[style-name='List Contents'] => dl > dd:fresh
p[style-name^='toc'] => !
p[style-name='Table Heading'] => p:fresh > b
"""
_RAISED = re.compile(rb'<w:position w:val="(?:[4-9]|\d\d)"/>')
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read(file: io.BytesIO) -> tuple[list[Block], list[int]]:
    """As `pdf.read`. A Word file has no fixed pages."""
    if _ENCRYPTED in file.getvalue():
        raise ItivizError(" is encrypted. Save a copy without a password.")
    converted = mammoth.convert_to_html(
        _with_superscripts(file), style_map=_STYLES, convert_image=lambda _: []
    )
    return markup.of_html(markup.parsed(converted.value)), []


def _with_superscripts(file: io.BytesIO) -> io.BytesIO:
    """LibreOffice can save one as raised text, which mammoth would put back on the line."""
    with ZipFile(file) as old, ZipFile(copy := io.BytesIO(), "w") as new:
        for name in (name for name in old.namelist() if name.endswith((".xml", ".rels"))):
            new.writestr(name, _RAISED.sub(b'<w:vertAlign w:val="superscript"/>', old.read(name)))
    return copy
