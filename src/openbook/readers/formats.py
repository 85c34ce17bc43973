"""Chooses the reader for a document."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePosixPath
from typing import Protocol

from openbook.errors import NotADocumentError, ReadError
from openbook.readers.outline import Reading

VERSION = 1
"""Raise it when a reader's output changes, and documents are read again."""

# By name, so that a folder of Markdown never pays for importing the PDF libraries.
_READERS = {
    "text.read_text": ".txt .text .log",
    "markdown.read_markdown": ".md .markdown .mdx .qmd .rmd",
    "rst.read_rst": ".rst .rest .rst.txt",
    "html.read_html": ".html .htm .xhtml",
    "pdf.read_pdf": ".pdf",
}
_BY_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_PRIVATE_KEY = re.compile(rb'\s*(?:\{.*"private_key": *")?-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key', re.DOTALL)


class Reader(Protocol):
    def read(self, name: str, data: bytes) -> Reading:
        """Raises ReadError, whose message goes on from the document's name: "is password-protected"."""


class FormatReader:
    """Reads every format that openbook knows. Anything else is taken for plain text."""

    def read(self, name: str, data: bytes) -> Reading:
        if not data:
            raise ReadError("is empty")
        if _PRIVATE_KEY.match(data, 0, 2000):
            raise NotADocumentError("a key or password file")
        module, function = reader_name(name, data).split(".")
        read: Callable[[bytes], Reading] = getattr(import_module(f"openbook.readers.{module}"), function)
        try:
            return read(data)
        except RecursionError:
            raise ReadError("is nested too deeply to be read") from None


def reader_name(name: str, data: bytes) -> str:
    """Equal bytes with the same reader give the same blocks."""
    if data.startswith(b"%PDF-"):
        return "pdf.read_pdf"
    suffixes = PurePosixPath(name.lower()).suffixes
    return _BY_SUFFIX.get("".join(suffixes[-2:])) or _BY_SUFFIX.get("".join(suffixes[-1:]), "text.read_unknown")


def is_light(reader: str) -> bool:
    """Whether it only reads text, and so can be trusted not to crash the process."""
    return reader.partition(".")[0] in ("text", "markdown", "rst")
