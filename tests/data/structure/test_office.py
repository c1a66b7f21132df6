"""Word, PowerPoint and OpenDocument files are read as they are shown."""

import io

import pytest

from itiviz import ItivizError
from itiviz.data.structure.office import opendocument, slides, word
from itiviz.data.structure.reading import structured
from tests.data.structure import office_files
from tests.data.structure.office_files import archive, docx, pptx
from tests.data.structure.quoting import quotes, read


def shown(reader, content):
    """The quotes and then the notices, without the child process that `read_file` would start."""
    blocks, notices = reader.read(io.BytesIO(content))
    return quotes(structured(blocks, "a")) + notices


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*parts, style="", properties=""):
    content = "".join(part if part.startswith("<") else run(part) for part in parts)
    style = f'<w:pStyle w:val="{style}"/>' if style else ""
    return f"<w:p><w:pPr>{style}{properties}</w:pPr>{content}</w:p>"


def table(*rows, first_row=""):
    content = ""
    for row in rows:
        cells = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in row)
        content += f"<w:tr><w:trPr>{first_row if row is rows[0] else ''}</w:trPr>{cells}</w:tr>"
    return f"<w:tbl>{content}</w:tbl>"


def field(instruction, result="", data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin">{data}</w:fldChar></w:r>'
        f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
        f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{run(result)}'
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def form_box(state):
    return field("FORMCHECKBOX", data=f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>")


def picture(pixels):
    size = f'<a:ext cx="{pixels * 9525}" cy="{pixels * 9525}"/>'
    content = f"<pic:pic><pic:spPr><a:xfrm>{size}</a:xfrm></pic:spPr></pic:pic>"
    graphic = f'<a:graphic><a:graphicData uri="picture">{content}</a:graphicData></a:graphic>'
    inline = f'<wp:inline><wp:docPr id="1" descr="Unseen words"/>{graphic}</wp:inline>'
    return f"<w:r><w:drawing>{inline}</w:drawing></w:r>"


STYLES = """
<w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/></w:style>
<w:style w:type="paragraph" w:styleId="Contents"><w:name w:val="toc 1"/></w:style>
<w:style w:type="paragraph" w:styleId="Draft"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="paragraph" w:styleId="Banner"><w:pPr><w:shd w:fill="000080"/></w:pPr></w:style>
<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Aside"><w:basedOn w:val="Secret"/></w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="3"/>
<w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%1)"/></w:lvl></w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
"""
WHITE = '<w:color w:val="FFFFFF"/>'
NAVY = '<w:shd w:val="clear" w:fill="000080"/>'
NUMBERED = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
HALF = "<m:f><m:num><m:r><m:t>a+b</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"


@pytest.mark.parametrize(
    "unseen",
    [
        run("not ", "<w:vanish/>"),
        run("not ", '<w:rStyle w:val="Aside"/>'),
        run("not ", "<w:strike/>"),
        run("not ", "<w:dstrike/>"),
        run("not ", WHITE),
        run("not ", '<w:color w:val="000080"/><w:shd w:fill="000080"/>'),
        run("not ", '<w:highlight w:val="black"/>'),
        "<w:del><w:r><w:delText>not </w:delText></w:r></w:del>",
        f"<w:moveFrom>{run('not ')}</w:moveFrom>",
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Type')}</w:sdtContent>"
        "</w:sdt>",
    ],
)
def test_unseen_words_in_a_word_file_are_no_evidence(unseen):
    body = paragraph("Dogs are ", unseen, f"<w:ins>{run('allowed.')}</w:ins>")
    assert shown(word, docx(body, styles=STYLES)) == ["Dogs are allowed."]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (paragraph("Old. ", run("New.", '<w:vanish w:val="0"/>'), style="Draft"), ["New."]),
        (paragraph("Fees 3", style="Contents") + paragraph("Pay."), ["Pay."]),
        (paragraph("10", run("8", '<w:vertAlign w:val="superscript"/>'), " m."), ["10⁸ m."]),
        (paragraph("It is ", f"<m:oMath>{HALF}</m:oMath>", " long."), ["It is (a+b)/2 long."]),
        (paragraph("☒ Oven") + paragraph("☐ Sauna"), ["Oven: Yes", "Sauna: No"]),
        (paragraph("☑ Oven") + paragraph("☒ Sauna"), ["Oven: Yes", "Sauna: No"]),
        (paragraph("☐ Sign the form."), ["Sign the form (not ticked)"]),
        (
            paragraph("Pets: ", form_box(""), " Yes ", form_box("<w:checked/>"), " No"),
            ["Pets: No"],
        ),
        (
            paragraph("Oven ", '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'),
            ["Oven: Yes"],
        ),
        (table(("☒", "Oven"), ("☐", "Sauna")), ["Oven: Yes", "Sauna: No"]),
        (
            paragraph("Stop.", properties=NUMBERED) + paragraph("Go.", properties=NUMBERED),
            ["(c) Stop.", "(d) Go."],
        ),
        (
            table(("Room", "Pets"), ("Attic", "Allowed"), ("Loft", "Not allowed")),
            ["Attic, Pets: Allowed", "Loft, Pets: Not allowed"],
        ),
        (
            table(("Room", "View"), ("Attic", "Sea"), first_row="<w:tblHeader/>"),
            ["Attic, View: Sea"],
        ),
        (table(("Colour", "Red"), ("Wood", "Oak")), ["Colour: Red", "Wood: Oak"]),
        (
            table(("Fee", "£1"), ("Fee", "£2"), ("Tax", "£3"), first_row="<w:del/>"),
            ["Fee: £2", "Tax: £3"],
        ),
        (
            paragraph("See.", picture(16), picture(400)),
            ["See.", " has parts that are not read: 1 picture."],
        ),
    ],
    ids=lambda value: "" if isinstance(value, str) else value[0],
)
def test_a_word_file_is_read_as_it_is_shown(body, expected):
    assert shown(word, docx(body, styles=STYLES, numbering=NUMBERING)) == expected


@pytest.mark.parametrize(
    "body",
    [
        paragraph(run("Pay.", WHITE + NAVY)),
        paragraph(run("Pay.", WHITE), style="Banner"),
        f"<w:tbl><w:tr><w:tc><w:tcPr>{NAVY}</w:tcPr>{paragraph(run('Pay.', WHITE))}"
        "</w:tc></w:tr></w:tbl>",
        paragraph(
            '<w:r><w:drawing><wp:anchor behindDoc="1"/></w:drawing></w:r>', run("Pay.", WHITE)
        ),
    ],
    ids=["run", "style", "cell", "shape"],
)
def test_white_text_on_a_dark_background_stays_in_a_word_file(body):
    assert shown(word, docx(body, styles=STYLES)) == ["Pay."]


def test_a_bullet_that_is_a_tick_or_a_cross_is_read_in_a_word_file():
    numbering = ""
    body = ""
    items = {"Oven": "\uf0fc", "Sauna": "\uf0fb", "Call us.": "\uf071"}
    for number, (text, bullet) in enumerate(items.items(), 1):
        numbering += (
            f'<w:abstractNum w:abstractNumId="{number}"><w:lvl w:ilvl="0">'
            f'<w:numFmt w:val="bullet"/><w:lvlText w:val="{bullet}"/>'
            '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr></w:lvl></w:abstractNum>'
            f'<w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'
        )
        body += paragraph(text, properties=f'<w:numPr><w:numId w:val="{number}"/></w:numPr>')
    assert shown(word, docx(body, numbering=numbering)) == ["Oven: Yes", "Sauna: No", "Call us."]


def test_a_footnote_and_a_footer_are_not_about_the_last_section():
    mark = '<w:r><w:footnoteReference w:id="2"/></w:r>'
    body = (
        paragraph("Sauna", style="H")
        + paragraph("It is free. The sauna is hot.", mark, " Bring a towel.")
        + paragraph("Pool", style="H")
        + paragraph("It is open daily.")
        + '<w:sectPr><w:footerReference w:type="default" r:id="footer.xml"/></w:sectPr>'
    )
    footnotes = f'<w:footnote w:id="2">{paragraph("It is shut on Sundays.")}</w:footnote>'
    footer = paragraph("Tax is included. Page ", field("PAGE", "2"), " of ", field("NUMPAGES", "9"))
    assert shown(word, docx(body, styles=STYLES, footnotes=footnotes, footer=footer))[3:] == [
        "Sauna|Note on “The sauna is hot”: It is shut on Sundays.",
        "Pool|It is open daily.",
        "Tax is included.",
    ]


def shape(*runs, role="", hidden=False, left=0):
    """Each of `runs` is a text, or a pair of a text and its attributes."""
    pairs = [(part, "") if isinstance(part, str) else part for part in runs]
    text = "".join(f"<a:r><a:rPr {how}/><a:t>{words}</a:t></a:r>" for words, how in pairs)
    placeholder = f'<p:ph type="{role}"/>' if role else ""
    return (
        f'<p:sp><p:nvSpPr><p:cNvPr id="1" hidden="{int(hidden)}"/><p:nvPr>{placeholder}</p:nvPr>'
        f'</p:nvSpPr><p:spPr><a:xfrm><a:off x="{left}" y="0"/><a:ext cx="9" cy="9"/></a:xfrm>'
        f"</p:spPr><p:txBody><a:p>{text}</a:p></p:txBody></p:sp>"
    )


def test_slides_are_read_as_the_audience_sees_them():
    footer = shape("Tax is included.", role="ftr")
    fee = shape("It is ", ("£5 ", 'strike="sngStrike"'), "£6 a m", ("2", 'baseline="30000"'), ".")
    unseen = shape("Hidden.", hidden=True) + shape("Beside the slide.", left=-500)
    content = pptx(
        fee + shape("Fees", role="title") + unseen + footer,
        shape("Withdrawn."),
        shape("We shut at six.") + footer,
        shape("Leave", role="title") + shape("You get 27 days."),
        hidden=[1],
        notes=shape("Smile.", role="body"),
    )
    assert shown(slides, content) == [
        "Fees|It is £6 a m².",
        "We shut at six.",
        "Leave|You get 27 days.",
        "Tax is included.",
        " has parts that are not read: 1 speaker note.",
    ]


def test_a_bullet_that_is_a_cross_is_read_on_a_slide():
    bullet = '<a:pPr><a:buFont typeface="Wingdings"/><a:buChar char="û"/></a:pPr>'
    assert shown(slides, pptx(shape("Sauna").replace("<a:p>", f"<a:p>{bullet}"))) == ["Sauna: No"]


def test_white_text_on_a_slide_is_evidence_only_on_another_colour():
    def fill(colour):
        return f'<a:solidFill><a:srgbClr val="{colour}"/></a:solidFill>'

    def white(text, left):
        return shape(text, left=left).replace("<a:rPr />", f"<a:rPr>{fill('FFFFFF')}</a:rPr>")

    def filled(box):
        return box.replace("</p:spPr>", f"{fill('000080')}</p:spPr>")

    shapes = white("Unseen.", 0) + filled(white("In a box.", 100))
    shapes += filled(shape(left=200)) + white("Over a shape.", 200)
    content = pptx(shapes, background=f"<p:bg><p:bgPr>{fill('FFFFFF')}</p:bgPr></p:bg>")
    assert shown(slides, content) == ["In a box.", "Over a shape."]


ODF_STYLES = """
<style:style style:name="Secret" style:family="text">
<style:text-properties text:display="none"/></style:style>
<style:style style:name="Aside" style:family="text" style:parent-style-name="Secret"/>
<style:style style:name="Struck" style:family="text">
<style:text-properties style:text-line-through-type="single"/></style:style>
<style:style style:name="Up" style:family="text">
<style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:name="Shaded" style:family="table-cell">
<style:graphic-properties draw:fill-color="#000080"/></style:style>
<text:list-style style:name="Crosses">
<text:list-level-style-bullet text:level="1" text:bullet-char="✗"/></text:list-style>
<style:style style:name="Skipped" style:family="drawing-page">
<style:drawing-page-properties presentation:visibility="hidden"/></style:style>
"""


def test_an_opendocument_text_is_read_as_it_is_shown():
    body = """
    <text:p>Dogs are <text:span text:style-name="Aside">not </text:span><text:span
    text:style-name="Struck">never </text:span>allowed.<office:annotation><text:p>Sure?</text:p>
    </office:annotation></text:p>
    <text:section text:display="none"><text:p>Cats are too.</text:p></text:section>
    <text:p>It is 4 m<text:span text:style-name="Up">2</text:span> or <draw:frame><draw:object>
    <math xmlns="http://www.w3.org/1998/Math/MathML"><msqrt><mi>x</mi></msqrt></math>
    </draw:object></draw:frame>.</text:p>
    <office:forms><form:checkbox form:id="a" form:label="Oven" form:current-state="checked"/>
    </office:forms><text:p><draw:control draw:control="a"/></text:p>
    <text:p><draw:frame svg:width="9cm" svg:height="6cm"><draw:image/></draw:frame></text:p>
    """
    page = "<text:p>Tax is included. Page <text:page-number>1</text:page-number></text:p>"
    content = office_files.opendocument(
        "text", body, ODF_STYLES, f"<style:footer>{page}</style:footer>"
    )
    assert shown(opendocument, content) == [
        "Dogs are allowed.",
        "It is 4 m² or √(x).",
        "Oven: Yes",
        "Tax is included.",
        " has parts that are not read: 1 picture.",
    ]


def test_a_hidden_slide_of_an_opendocument_presentation_is_no_evidence(tmp_path):
    box = "<draw:frame><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
    body = (
        f"<draw:page>{box.format('We shut at six.')}</draw:page>"
        f'<draw:page draw:style-name="Skipped">{box.format("Withdrawn.")}</draw:page>'
    )
    content = office_files.opendocument("presentation", body, ODF_STYLES)
    assert read(tmp_path, "a.odp", content) == ["We shut at six."]


def test_an_opendocument_text_keeps_crosses_and_a_header_that_its_row_shades():
    def row(*texts, style=""):
        cells = "".join(f"<table:table-cell><text:p>{t}</text:p></table:table-cell>" for t in texts)
        return f'<table:table-row table:default-cell-style-name="{style}">{cells}</table:table-row>'

    body = (
        f"<table:table>{row('Room', 'View', style='Shaded')}{row('Attic', 'Sea')}</table:table>"
        '<text:list text:style-name="Crosses"><text:list-item><text:p>Sauna</text:p>'
        "</text:list-item></text:list>"
    )
    content = office_files.opendocument("text", body, ODF_STYLES)
    assert shown(opendocument, content) == ["Attic, View: Sea", "Sauna: No"]


LOCKED = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("locked.pptx", LOCKED, "is encrypted"),
        ("locked.xlsx", LOCKED, "is encrypted"),
        ("locked.odt", archive({"META-INF/manifest.xml": "<encryption-data/>"}), "is encrypted"),
        ("cut.pptx", pptx(shape("Hello."))[:200], "is not a readable PowerPoint file"),
        ("photo.docx", docx(paragraph(picture(400))), "holds no text. It has .* 1 picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_office_file_that_cannot_be_read_is_named_with_the_cause(name, content, cause, tmp_path):
    with pytest.raises(ItivizError, match=f"{name} {cause}"):
        read(tmp_path, name, content)
