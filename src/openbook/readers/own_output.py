"""The mark on what openbook writes.

A report or a set of questions quotes restricted documents, and as a document itself it would be public. The mark is in
the content, and on each record, so that it outlasts renaming, sorting and cutting.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

from openbook.readers.text import ascii_start

OWN_OUTPUT = "openbook's own output"
FIELD = "openbook_output"
PAGE_MARK = f'<meta name="{FIELD}" content="report">'

_JSON = re.compile(rb'\[?\s*\{\s*"')
_FIELD = re.compile(rb'"%b"\s*:\s*"(\w+)"' % FIELD.encode())  # Within a JSON string, its quotes would be escaped.
_BY_START = {
    "report": re.compile(
        rb"(?is)<!doctype html>.{0,1000}?(?:<meta name=\"?%b\b|inline'\"><title>openbook evaluation )" % FIELD.encode()
    ),
    # These, and the title above, tell what version 0.3 wrote without a mark.
    "run": re.compile(rb'\{"name": "[^"]*", "fingerprint": "[0-9a-f]{16}", "questions": \d+, "settings": '),
    "questions": re.compile(rb'\{"question": .*, "model_written": true\}'),
}


def marked(record: Mapping[str, Any], kind: Literal["questions", "triples", "run", "summary"]) -> dict[str, Any]:
    return {**record, FIELD: kind}


def unmarked(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key != FIELD}


def kind_of_output(data: bytes) -> str | None:
    """None for any other file, even one that shows the mark as an example."""
    start = ascii_start(data)
    if _JSON.match(start) and (found := _FIELD.search(data.replace(b"\0", b""))):
        return found[1].decode()
    return next((kind for kind, pattern in _BY_START.items() if pattern.match(start)), None)
