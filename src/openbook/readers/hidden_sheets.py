"""Leaves out the sheets that a workbook's author has hidden. Whoever shared the file may not know that they exist."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from openbook.readers.outline import Reading

_OFFICE, _STYLE, _TABLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table")
)
_NOT_DISPLAYED = re.compile(rb"""display\s*=\s*["']false""")
_BUNDLE_SHEET = 156  # The type of record that lists a sheet in XLSB.


def reporting(hidden: int, reading: Reading) -> Reading:
    # Their names are not given: all who may read the document see its problems.
    if hidden:
        what = "a hidden sheet, which was" if hidden == 1 else f"{hidden:,} hidden sheets, which were"
        reading.losses.append(f"has {what} left out; unhide what should be read")
    return reading


def read_with_anydoc(kind: str, data: bytes) -> Reading:
    """anydoc reads the hidden sheets of ODS, and passes over those of XLSB and XLSX in silence."""
    from openbook.readers.word import read_word

    archive = zipfile.ZipFile(io.BytesIO(data))
    if kind == "ods":
        data, hidden = _visible_ods(archive, data)
    elif kind == "xlsb":
        sheets = (body for record, body in _records(archive.read("xl/workbook.bin")) if record == _BUNDLE_SHEET)
        hidden = sum(any(sheet[:4]) for sheet in sheets)
    else:
        books = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        hidden = sum(len(re.findall(rb"""\bstate=["'](?:hidden|veryHidden)""", book)) for book in books)
    return reporting(hidden, read_word(data))


def _visible_ods(archive: zipfile.ZipFile, data: bytes) -> tuple[bytes, int]:
    if not _NOT_DISPLAYED.search(content := archive.read("content.xml")):
        return data, 0
    root, hidden = ElementTree.fromstring(content), 0
    hiding = f".//{_STYLE}table-properties[@{_TABLE}display='false']/.."
    styles = {style.get(f"{_STYLE}name") for style in root.iterfind(hiding)}
    for book in root.iter(f"{_OFFICE}spreadsheet"):
        for sheet in book.findall(f"{_TABLE}table"):
            if sheet.get(f"{_TABLE}style-name") in styles:
                book.remove(sheet)
                hidden += 1
    with zipfile.ZipFile(visible := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, ElementTree.tostring(root) if name == "content.xml" else archive.read(name))
    return visible.getvalue(), hidden


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each starts with its type and its size, in seven bits a byte."""
    stream = io.BytesIO(data)

    def number() -> int:
        byte = int.from_bytes(stream.read(1))
        return byte if byte < 128 else byte - 128 + 128 * number()

    while stream.tell() < len(data):
        yield number(), stream.read(number())
