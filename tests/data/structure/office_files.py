"""Builds the smallest Word, PowerPoint and OpenDocument files that hold some given XML."""

import io
from zipfile import ZipFile

OOXML = "http://schemas.openxmlformats.org"
RELATIONSHIPS = f"{OOXML}/officeDocument/2006/relationships"
OOXML_NAMESPACES = (
    f'xmlns:w="{OOXML}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}" '
    f'xmlns:m="{OOXML}/officeDocument/2006/math" xmlns:a="{OOXML}/drawingml/2006/main" '
    f'xmlns:p="{OOXML}/presentationml/2006/main" xmlns:pic="{OOXML}/drawingml/2006/picture" '
    f'xmlns:wp="{OOXML}/drawingml/2006/wordprocessingDrawing"'
)
ODF = "urn:oasis:names:tc:opendocument:xmlns"
ODF_NAMESPACES = " ".join(
    [
        *(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("office", "style", "text", "table")),
        f'xmlns:presentation="{ODF}:presentation:1.0" xmlns:draw="{ODF}:drawing:1.0"',
        f'xmlns:svg="{ODF}:svg-compatible:1.0" xmlns:form="{ODF}:form:1.0"',
    ]
)


def archive(parts):
    content = io.BytesIO()
    with ZipFile(content, "w") as file:
        for name, text in parts.items():
            file.writestr(name, text)
    return content.getvalue()


def _part(tag, content, attributes=""):
    return f"<{tag} {OOXML_NAMESPACES} {attributes}>{content}</{tag}>"


def _relationships(*kinds_and_targets):
    """Each reference's id is its target."""
    entries = "".join(
        f'<Relationship Id="{target}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for kind, target in kinds_and_targets
    )
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{entries}</Relationships>'


def docx(body, **other_parts):
    """`other_parts` are the contents of `styles`, `numbering`, `footnotes` or `footer`."""
    parts = {
        "_rels/.rels": _relationships(("officeDocument", "word/document.xml")),
        "word/_rels/document.xml.rels": _relationships(*((k, f"{k}.xml") for k in other_parts)),
        "word/document.xml": _part("w:document", f"<w:body>{body}</w:body>"),
    }
    for kind, content in other_parts.items():
        parts[f"word/{kind}.xml"] = _part("w:ftr" if kind == "footer" else f"w:{kind}", content)
    return archive(parts)


def pptx(*slides, hidden=(), notes="", background=""):
    """Each slide is the XML of its shapes. `notes` are shapes too, and belong to the first."""
    names = [f"slides/{number}.xml" for number in range(len(slides))]
    slide_list = "".join(f'<p:sldId id="{256 + i}" r:id="{n}"/>' for i, n in enumerate(names))
    size = '<p:sldSz cx="9000000" cy="6000000"/>'
    parts = {
        "_rels/.rels": _relationships(("officeDocument", "ppt/presentation.xml")),
        "ppt/_rels/presentation.xml.rels": _relationships(*(("slide", name) for name in names)),
        "ppt/presentation.xml": _part(
            "p:presentation", f"<p:sldIdLst>{slide_list}</p:sldIdLst>{size}"
        ),
        "ppt/slides/_rels/0.xml.rels": _relationships(("notesSlide", "../notes.xml")),
        "ppt/notes.xml": _part("p:notes", f"<p:cSld><p:spTree>{notes}</p:spTree></p:cSld>"),
    }
    for number, shapes in enumerate(slides):
        shown = 'show="0"' if number in hidden else ""
        content = f"<p:cSld>{background}<p:spTree>{shapes}</p:spTree></p:cSld>"
        parts[f"ppt/{names[number]}"] = _part("p:sld", content, shown)
    return archive(parts)


def opendocument(kind, body, styles="", page=""):
    """`kind` is "text", "presentation" or "spreadsheet". `page` has any header and footer."""
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    page_style = f'<style:master-page style:name="Standard">{page}</style:master-page>'
    shared = (
        f"<office:styles>{styles}</office:styles>"
        f"<office:master-styles>{page_style}</office:master-styles>"
    )
    parts = {"mimetype": f"application/vnd.oasis.opendocument.{kind}"}
    for name, inner in (("content", content), ("styles", shared)):
        tag = f"office:document-{name}"
        parts[f"{name}.xml"] = f"<{tag} {ODF_NAMESPACES}>{inner}</{tag}>"
    return archive(parts)
