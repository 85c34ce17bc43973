"""Reads plain text."""

import re
from collections.abc import Iterator

from openbook.errors import NotADocumentError, ReadError
from openbook.readers.outline import Outline, Reading

LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)]|#\.|\(\w\))\s+\S")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_LONE_SIGN = re.compile(rb"[\xa0-\xbf](?<![A-Za-z\x80-\xff].)(?![a-z\x80-\xff])")
_STANZA = re.compile(r"(?m)^[^\S\n]*\S.*(?:\n[^\S\n]*\S.*)*+")
_UNDERLINED = re.compile(r"(\S.{0,120})\n([=\-~])\2{2,}[^\S\n]*(?:\n|$)")
_ITEM_START = re.compile(r"\n(?=[^\S\n]{0,3}(?:[-*+•]|\d{1,3}[.)]) +\S)")


def decode(data: bytes, declared: str | None = None) -> str:
    from turbohtml.detect import detect

    # The detector is made for web pages. It would obey a <meta charset> that is only an example, and take a lone £ or °
    # for a Polish letter, so it sees neither. What a mail's header declares is passed on as such a tag.
    declaration = f'<meta charset="{declared}">'.encode() if declared and declared != "us-ascii" else b""
    codec = detect(declaration + _LONE_SIGN.sub(b" ", data).replace(b"<", b" ")).codec or "utf-8"
    text = data.decode(codec, errors="replace").removeprefix("\ufeff")
    start = text.rstrip("\0")[:8000]
    if "\0" in start and len(_CONTROL.findall(start)) > 2 + len(start) // 50:  # Exports leave a stray one in text.
        raise ReadError("holds binary data, not text; if it is UTF-16, save it as UTF-8")
    return COLOUR_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def ascii_start(data: bytes) -> bytes:
    """For matching fixed ASCII text without decoding the file. PowerShell's `>` writes UTF-16."""
    return data[:8000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def stanzas(text: str) -> Iterator[tuple[str, int]]:
    """Each run of lines that are not blank, with the number of its first line."""
    line, counted = 1, 0
    for match in _STANZA.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        yield match[0], line


def read_text(data: bytes) -> Reading:
    outline = Outline()
    add_text(decode(data), outline)
    return outline.finish()


def add_text(text: str, outline: Outline, *, numbered: bool = True) -> None:
    """`numbered` is false where the text's lines are not those of the user's file."""
    for stanza, line in stanzas(text):
        if heading := _UNDERLINED.match(stanza):
            outline.heading(1 + "=-~".index(heading[2]), heading[1], (line, line) if numbered else None)
            stanza, line = stanza[heading.end() :], line + 2
        for part in _ITEM_START.split(stanza):
            last = line + part.count("\n")
            outline.add("list" if LIST_ITEM.match(part) else "paragraph", part, (line, last) if numbered else None)
            line = last + 1


def read_unknown(data: bytes) -> Reading:
    """A file whose name promises nothing is no problem if it is not text."""
    try:
        return read_text(data)
    except ReadError:
        raise NotADocumentError("a binary file") from None
