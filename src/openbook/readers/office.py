"""Finds out what an office file really is, and hands it to the reader for that."""

import io
import re
import zipfile

import anydoc

from openbook.errors import NotADocumentError, ReadError
from openbook.readers.limits import MOST_UNPACKED
from openbook.readers.outline import CUT_SHORT, LOCKED, Reading

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WEB_PAGE = re.compile(rb"<(?:!doctype html|html|table|body)", re.IGNORECASE)


def read_office(data: bytes) -> Reading:
    if not (kind := _kind(data)):
        what = "a web page, not" if _WEB_PAGE.search(data, 0, 2000) else "damaged, or is not"
        raise ReadError(f"is {what} the kind of document that its name says")
    try:
        return _read(kind, data)
    except anydoc.EncryptedError:
        raise ReadError(LOCKED) from None
    except anydoc.ResourceLimitError as error:
        raise ReadError(f"is too large or too deeply nested to be read ({error})") from None
    except anydoc.ConvertError as error:
        raise ReadError(f"is damaged ({error})") from None


def read_unknown(data: bytes) -> Reading:
    """Many programs keep their own data in the same containers."""
    try:
        kind = _kind(data)
    except ReadError:
        kind = None
    if not kind:
        raise NotADocumentError("a binary file")
    return read_office(data)


def read_doc(data: bytes) -> Reading:
    """Web programs often export a page under this name, and Word opens it."""
    from openbook.readers.html import read_html

    return read_html(data) if _WEB_PAGE.search(data, 0, 2000) else read_office(data)


def read_xls(data: bytes) -> Reading:
    """Likewise a page or tab-separated text, which Excel opens."""
    from openbook.readers.delimited import read_delimited

    return read_doc(data) if _WEB_PAGE.search(data, 0, 2000) else read_delimited(data)


def _read(kind: str, data: bytes) -> Reading:
    if kind in ("pptx", "ppt"):
        from openbook.readers.slides import read_slides

        return read_slides(data, kind)
    if kind in ("xlsx", "xls"):
        from openbook.readers import sheets

        return sheets.read_xlsx(data) if kind == "xlsx" else sheets.read_xls(data)
    if kind in ("ods", "xlsb"):
        from openbook.readers.hidden_sheets import read_with_anydoc

        return read_with_anydoc(kind, data)
    if kind == "msg":
        from openbook.readers.mail import read_msg

        return read_msg(data)
    from openbook.readers.word import read_word

    return read_word(data)


def _kind(data: bytes) -> str | None:
    if data.startswith(_ZIP):
        parts = _parts(data)
        if "META-INF/rights.xml" in parts or "META-INF/sinf.xml" in parts:
            raise ReadError("is encrypted by its seller")
        found = anydoc.format_from_bytes(data)
        return "xlsb" if found == "xlsx" and "xl/workbook.bin" in parts else found
    if data.startswith(_COMPOUND):
        streams = _streams(data)
        if "EncryptedPackage" in streams or "EncryptedSummary" in streams:
            raise ReadError(LOCKED)
        if "__properties_version1.0" in streams:
            return "msg"
        return "xls" if streams & {"Workbook", "Book"} else anydoc.format_from_bytes(data)
    return "rtf" if data.lstrip().startswith(b"{\\rtf") else None


def _parts(data: bytes) -> list[str]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        raise ReadError(CUT_SHORT) from None
    if (size := sum(part.file_size for part in archive.infolist())) > MOST_UNPACKED:
        raise ReadError(f"unpacks to {size / 1e6:,.0f} MB, over the limit of {MOST_UNPACKED / 1e6:,.0f} MB")
    return archive.namelist()


def _streams(data: bytes) -> set[str]:
    import olefile

    try:
        with olefile.OleFileIO(io.BytesIO(data)) as container:
            return {path[0] for path in container.listdir()}
    except OSError, ValueError, IndexError:
        raise ReadError(CUT_SHORT) from None
