"""Chooses the reader for a document: by its bytes where they tell, and else by its name."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Protocol

from openbook.errors import NotADocumentError, ReadError
from openbook.readers import limits
from openbook.readers.outline import Reading
from openbook.readers.own_output import OWN_OUTPUT, kind_of_output
from openbook.readers.private_keys import without_keys
from openbook.readers.text import ascii_start
from openbook.sources.credentials import KEY_FILE, starts_as_credentials

VERSION = 2
"""Raise it when a reader's output changes, and documents are read again."""

# By name, so that a folder of Markdown never pays for importing the PDF and office libraries.
_READERS = {
    "text.read_text": ".txt .text .log",
    "markdown.read_markdown": ".md .markdown .mdx .qmd .rmd",
    "rst.read_rst": ".rst .rest .rst.txt",
    "html.read_html": ".html .htm .xhtml",
    "pdf.read_pdf": ".pdf",
    "office.read_office": ".docx .docm .dotx .odt .ods .odp .rtf .epub .pptx .pptm .ppsx .ppt .xlsx .xlsm .xlsb .msg",
    "office.read_doc": ".doc",
    "office.read_xls": ".xls",
    "delimited.read_delimited": ".csv .tsv .tab .psv",
    "mail.read_eml": ".eml",
    "mail.read_mbox": ".mbox",
    "structured.read_json": ".json",
    "structured.read_json_lines": ".jsonl .ndjson",
    "structured.read_notebook": ".ipynb",
    "ocr.read_image": ".png .jpg .jpeg .tif .tiff .bmp .webp",
    "code.read_code": ".py .pyi .js .jsx .mjs .cjs .ts .tsx .java .kt .scala .cs .go .rs .c .h .cc .cpp .hpp .swift "
    ".rb .php .pl .lua .r .jl .ex .exs .dart .sh .bash .ps1 .sql",
}
_BY_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_BY_SIGNATURE = {
    (b"%PDF-",): "pdf.read_pdf",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"): "office.read_office",
    (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*"): "ocr.read_image",
}


class Reader(Protocol):
    def read(self, name: str, data: bytes) -> Reading:
        """Raises ReadError, whose message goes on from the document's name: "is password-protected"."""


class FormatReader:
    """Reads every format that openbook knows. Anything else is taken for plain text."""

    def read(self, name: str, data: bytes) -> Reading:
        if not data:
            raise ReadError("is empty")
        check_is_document(data)
        module, function = reader_name(name, data).split(".")
        read: Callable[[bytes], Reading] = getattr(import_module(f"openbook.readers.{module}"), function)
        try:
            with limits.one_level_deeper():
                return without_keys(read(data))
        except RecursionError:
            raise ReadError("is nested too deeply to be read") from None


def check_is_document(data: bytes) -> None:
    if starts_as_credentials(ascii_start(data)):
        raise NotADocumentError(KEY_FILE)
    if kind_of_output(data):
        raise NotADocumentError(OWN_OUTPUT)


def reader_name(name: str, data: bytes) -> str:
    """Equal bytes with the same reader give the same blocks."""
    suffixes = PurePosixPath(name.lower()).suffixes
    by_name = _BY_SUFFIX.get("".join(suffixes[-2:])) or _BY_SUFFIX.get("".join(suffixes[-1:]))
    by_bytes = next((reader for starts, reader in _BY_SIGNATURE.items() if data.startswith(starts)), None)
    if by_bytes == "office.read_office" and not by_name:
        return "office.read_unknown"
    return by_bytes or by_name or "text.read_unknown"


def is_light(reader: str) -> bool:
    """Whether it runs only Python, and so can be trusted not to crash the process."""
    return reader.partition(".")[0] in ("text", "markdown", "rst", "code", "delimited", "structured")


def has_ocr() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))
