"""What anydoc misses in a DOCX file: list levels that come from styles, raised digits, and headers and footers."""

import html
import io
import re
import zipfile

_STYLE_NUMBERING = re.compile(
    rb'w:styleId="([^"]+)"(?:(?!</w:style>).)*?(<w:numPr><w:ilvl w:val="[1-8]"/>.*?</w:numPr>)'
)
_STYLED_WITHOUT_NUMBERING = re.compile(rb'<w:pStyle w:val="([^"]+)"/>(?!(?:(?!</w:pPr>).){0,400}<w:numPr>)')
_RAISED_NUMBER = re.compile(rb'w:val="superscript"/>(?:(?!</w:r>).){0,300}?<w:t(?: [^>]*)?>(?=-?\d)')
_PAGE_FIELD = re.compile(r"\bPAGE\b(?![^<]*</w:t>)")


def is_docx(data: bytes) -> bool:
    return data.startswith(b"PK") and "word/document.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()


def spelled_out(data: bytes) -> bytes:
    """As it is, anydoc would number section 1.1 as 2, and read ten to the sixth as 106."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    styles = archive.read("word/styles.xml") if "word/styles.xml" in archive.namelist() else b""
    numbering = dict(_STYLE_NUMBERING.findall(styles))
    original = archive.read("word/document.xml")
    body = _RAISED_NUMBER.sub(rb"\g<0>^", original)
    if numbering:
        body = _STYLED_WITHOUT_NUMBERING.sub(lambda style: style[0] + numbering.get(style[1], b""), body)
    if body == original:
        return data
    with zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, body if name == "word/document.xml" else archive.read(name))
    return mended.getvalue()


def margin_lines(data: bytes) -> list[str]:
    """Each line of the headers and footers once, except bare page numbers. A contract's number may stand only there."""
    archive, lines = zipfile.ZipFile(io.BytesIO(data)), []
    for name in sorted(filter(re.compile(r"word/(?:header|footer)\d*\.xml").fullmatch, archive.namelist())):
        for paragraph in archive.read(name).decode(errors="replace").split("</w:p>"):
            pieces = re.findall(r"<w:t(?: [^>]*)?>([^<]*)|<w:tab/>", paragraph)
            text = " ".join(html.unescape("".join(piece or " " for piece in pieces)).split())
            if text and not (_PAGE_FIELD.search(paragraph) and len(text) < 20):
                lines.append(text)
    return list(dict.fromkeys(lines))
