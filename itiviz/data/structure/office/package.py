"""An Office or OpenDocument file, which is a ZIP archive of XML "parts", opened for editing."""

import io
import posixpath
import re
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree
from lxml.etree import _Element as Element

from itiviz.core.errors import ItivizError

RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
ENCRYPTED = " is encrypted. Save a copy without a password."

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"  # An encrypted Office file is no ZIP archive, but this.
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_MANIFEST = "META-INF/manifest.xml"
# "Strict" Office files have the same elements under other namespaces.
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_USUAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"
_PARSER = etree.XMLParser(
    resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
)


def check_not_encrypted(file: io.BytesIO) -> None:
    content = file.getvalue()
    if content.startswith(_OLD_CONTAINER) and _ENCRYPTED_STREAM in content:
        raise ItivizError(ENCRYPTED)


class Package:
    """The archive. Changes to the trees from `xml` go into `to_bytes`."""

    def __init__(self, file: io.BytesIO) -> None:
        check_not_encrypted(file)
        self._archive = ZipFile(file)
        self._trees: dict[str, Element] = {}
        self.names = set(self._archive.namelist())
        if _MANIFEST in self.names and b"encryption-data" in self.read(_MANIFEST):
            raise ItivizError(ENCRYPTED)

    def read(self, name: str) -> bytes:
        return self._archive.read(name)

    def xml(self, name: str) -> Element:
        """Return a part's tree, which is the same object each time."""
        if name not in self._trees:
            content = _STRICT_NAMESPACE.sub(_USUAL_NAMESPACE, self.read(name))
            self._trees[name] = etree.fromstring(content, _PARSER)
        return self._trees[name]

    def related(self, name: str, *kinds: str) -> dict[str, str]:
        """Return the parts of these kinds that a part refers to, by the reference's id.

        A kind is the last word of a relationship's type, such as "footnotes". The name "" stands
        for the package itself.
        """
        folder, file_name = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file_name}.rels")
        if listing not in self.names:
            return {}
        found = {}
        for relationship in self.xml(listing):
            target = posixpath.join("/", folder, unquote(relationship.get("Target", "")))
            part = posixpath.normpath(target).lstrip("/")
            if relationship.get("Type", "").rpartition("/")[2] in kinds and part in self.names:
                found[relationship.get("Id")] = part
        return found

    def main_part(self) -> str:
        """Return the name of an Office file's document, presentation or workbook."""
        for name in self.related("", "officeDocument").values():
            return name
        raise ValueError("it has no main part")

    def to_bytes(self) -> bytes:
        """Write the edited file, without its pictures and other media."""
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            for name in dict.fromkeys(self._archive.namelist()):
                if name in self._trees:
                    archive.writestr(name, etree.tostring(self._trees[name], encoding="utf-8"))
                elif name.endswith((".xml", ".rels", "mimetype")):
                    archive.writestr(name, self.read(name))
        return content.getvalue()


def replace_with_text(element: Element, text: str = "") -> None:
    """Take the element out of its tree, leaving this text and the text that followed it."""
    parent = element.getparent()
    if parent is None:
        return
    text += element.tail or ""
    previous = element.getprevious()
    if text and previous is None:
        parent.text = (parent.text or "") + text
    elif text:
        previous.tail = (previous.tail or "") + text
    parent.remove(element)


def remove(elements: list[Element]) -> None:
    for element in elements:
        replace_with_text(element)
