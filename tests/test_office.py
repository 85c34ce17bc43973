import io
import zipfile
from email.message import EmailMessage

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from helpers import read, saved, texts
from pdfs import drawn

from openbook.errors import NotADocumentError, ReadError
from openbook.readers import limits

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def word_file():
    document = docx.Document()
    document.add_heading("Terms", 1)
    document.add_paragraph("Pay first.", "List Number")
    document.add_paragraph("Ride later.", "List Number")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Part", "Price", "Bell", "5"], strict=True):
        cell.text = text
    return document


def test_docx_keeps_headings_lists_and_tables():
    blocks = read("a.docx", saved(word_file())).blocks
    assert [(block.kind, block.text, block.header) for block in blocks] == [
        ("heading", "Terms", ""),
        ("list", "1. Pay first.", ""),
        ("list", "2. Ride later.", ""),
        ("table", "Part | Price", ""),
        ("table", "Bell | 5", "Part | Price"),
    ]
    assert {block.headings for block in blocks} == {("Terms",)}


def test_docx_has_changes_accepted_and_its_footnotes_and_text_boxes():
    document = docx.Document()
    document.element.body.insert(0, parse_xml(f"""<w:p {W} xmlns:v="urn:schemas-microsoft-com:vml">
        <w:r><w:t xml:space="preserve">The fee is </w:t></w:r>
        <w:del w:id="1" w:author="a"><w:r><w:delText>ten</w:delText></w:r></w:del>
        <w:ins w:id="2" w:author="a"><w:r><w:t>twenty</w:t></w:r></w:ins>
        <w:r><w:footnoteReference w:id="2"/></w:r>
        <w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p><w:r><w:t>In a box.</w:t></w:r></w:p>
        </w:txbxContent></v:textbox></v:shape></w:pict></w:r></w:p>"""))  # fmt: skip
    parts = unzipped(saved(document))
    note = "<w:p><w:r><w:t>Before tax.</w:t></w:r></w:p>"
    parts["word/footnotes.xml"] = f'<w:footnotes {W}><w:footnote w:id="2">{note}</w:footnote></w:footnotes>'
    kind = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes"
    link = b'<Relationship Id="n" Type="%s" Target="footnotes.xml"/></Relationships>' % kind
    parts["word/_rels/document.xml.rels"] = parts["word/_rels/document.xml.rels"].replace(b"</Relationships>", link)
    assert sorted(texts(read("a.docx", zipped(parts)))) == ["In a box.", "The fee is twenty[^1]", "[^1]: Before tax."]


def test_headings_numbered_by_their_style_get_the_numbers_that_word_shows():
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, text in enumerate(["%1", "%1.%2"])
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="90">{levels}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {W} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    for level in (0, 1):
        own = parse_xml(f'<w:numPr {W}><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr>')
        document.styles[f"Heading {level + 1}"].element.pPr.append(own)
    for text, level in (("Scope", 1), ("Parts", 2), ("Labour", 2), ("Fees", 1)):
        document.add_heading(text, level)
    assert texts(read("a.docx", saved(document))) == ["1 Scope", "1.1 Parts", "1.2 Labour", "2 Fees"]


def test_slides_keep_their_numbers_and_notes():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", "Build\nShip"
    slide.placeholders[1].text_frame.paragraphs[1].level = 1
    slide.notes_slide.notes_text_frame.text = "Smile."
    reading = read("a.pptx", saved(deck))
    assert texts(reading) == ["Plan", "- Build", "- Ship", "Speaker notes: Smile."]
    assert {(block.page, block.part, block.headings) for block in reading.blocks} == {(2, "slide 2", ("Plan",))}


ODT = {
    "mimetype": "application/vnd.oasis.opendocument.text",
    "content.xml": '<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
    'xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><o:body><o:text><t:p>Café opens.</t:p></o:text></o:body>'
    "</o:document-content>",
}
EPUB = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
    '<rootfile full-path="book.opf"/></rootfiles></container>',
    "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml" '
    'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>',
    "a.xhtml": '<html xmlns="http://www.w3.org/1999/xhtml"><body><p>Café opens.</p></body></html>',
}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.odt", zipped(ODT)),
        ("a.epub", zipped(EPUB)),
        ("a.rtf", rb"{\rtf1\ansi Caf\'e9 opens.\par}"),
        ("really-rtf.doc", rb"{\rtf1\ansi Caf\'e9 opens.\par}"),
        ("really-html.doc", "<html><p>Café opens.</p>"),
        ("really-odt.pdf", zipped(ODT)),
        ("really-pdf.txt", drawn(["Café opens."])),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
def test_a_file_is_read_as_what_it_is(name, data):
    assert texts(read(name, data)) == ["Café opens."]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.docx", saved(word_file())[:9000], "cut short"),
        ("a.docx", "<!DOCTYPE html><p>Please log in</p>", "a web page"),
        ("a.pdf", "<html><p>Please log in</p>", "a web page"),
        ("a.ppt", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100), "cut short"),
        ("a.epub", zipped(EPUB | {"META-INF/rights.xml": ""}), "encrypted"),
    ],
    ids=["half-copied", "login page as docx", "login page as pdf", "half-copied old format", "protected book"],
)
def test_an_unreadable_file_gets_its_true_reason(name, data, reason):
    with pytest.raises(ReadError, match=reason):
        read(name, data)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("openbook.readers.office.MOST_UNPACKED", 1000)
    with pytest.raises(ReadError, match="unpacks to"):
        read("a.docx", saved(word_file()))


def test_an_archive_under_an_unknown_name_is_skipped():
    with pytest.raises(NotADocumentError):
        read("plugin.xpi", zipped({"a.js": "x"}))


def letter(subject="Café plans"):
    message = EmailMessage()
    message["Subject"], message["From"], message["Date"] = (
        subject,
        "Ada <ada@example.com>",
        "Fri, 1 Mar 2024 09:30:00 +0000",
    )
    message.set_content("See the naïve plan.\nFrom here on it is easy.", charset="iso-8859-1")
    return message


def test_mail_is_read_with_its_attachments():
    message = letter()
    message.add_attachment(drawn(["One."], ["Page two of the plan."]), "application", "pdf", filename="plan.pdf")
    message.add_attachment(drawn(["x"], encrypt="pw"), "application", "pdf", filename="pay.pdf")
    reading = read("a.eml", message.as_bytes())
    assert texts(reading)[:3] == [
        "Café plans",
        "From: Ada <ada@example.com>\nDate: 2024-03-01 09:30",
        "See the naïve plan.\nFrom here on it is easy.",
    ]
    assert (reading.blocks[-1].text, reading.blocks[-1].part) == (
        "Page two of the plan.",
        "attachment plan.pdf, page 2",
    )
    assert reading.losses == [
        "has a part (attachment pay.pdf) that is password-protected; save a copy without the password"
    ]


def test_mbox_is_read_message_by_message():
    data = b"".join(
        b"From ada@example.com Fri Mar  1 09:30:00 2024\n%s\n" % letter(s).as_bytes() for s in ("One", "Two")
    )
    last = read("a.mbox", data).blocks[-1]
    assert (last.part, last.headings, last.text) == (
        "message 2",
        ("Two",),
        "See the naïve plan.\nFrom here on it is easy.",
    )


def test_mail_nested_past_the_limit_is_reported():
    message = letter()
    for _ in range(limits.MOST_NESTING + 2):
        message, inner = letter(), message
        message.add_attachment(inner)
    assert "attachments deep" in read("a.eml", message.as_bytes()).losses[0]


def test_docx_keeps_raised_digits_and_its_header():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Contract 4711"
    document.add_paragraph("Up to 10").add_run("6").font.superscript = True
    assert texts(read("a.docx", saved(document))) == ["Contract 4711", "Up to 10^6"]


def test_a_slides_merged_cell_stands_in_each_of_its_rows():
    deck = pptx.Presentation()
    table = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(3, 2, 0, 0, 9999, 9999).table
    table.cell(1, 0).merge(table.cell(2, 0))
    for cell, text in {(0, 0): "Zone", (0, 1): "Item", (1, 0): "North", (1, 1): "a", (2, 1): "b"}.items():
        table.cell(*cell).text = text
    table.cell(2, 1).text_frame.paragraphs[0].runs[0].font._element.set("strike", "sngStrike")
    assert texts(read("a.pptx", saved(deck))) == ["Zone | Item", "North | a", "North | ~~b~~"]


def test_half_of_a_file_is_not_passed_as_whole():
    message = letter()
    message.add_attachment(b"words " * 200, "text", "plain", filename="a.txt")
    for name, data in (("a.eml", message.as_bytes()[:-300]), ("a.rtf", rb"{\rtf1 One.\par Tw")):
        assert "cut short" in read(name, data).losses[0]


def test_a_malformed_address_does_not_cost_the_message():
    assert texts(read("a.eml", 'To: "\nSubject: Hi\n\nText.'))[-1] == "Text."
