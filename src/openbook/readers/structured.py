"""Reads JSON, JSON Lines and Jupyter notebooks."""

import json
from collections.abc import Iterator
from typing import Any

from openbook.errors import ReadError
from openbook.readers.markdown import add_markdown
from openbook.readers.outline import Outline, Reading
from openbook.readers.text import COLOUR_CODE, add_text, decode

_RECORD_FIELDS = 40
# Numbers stay as they were written: 1.10 may be a version, and a long id would lose digits.
_parse = json.JSONDecoder(parse_float=str, parse_int=str, strict=False).decode


def read_json(data: bytes) -> Reading:
    text, outline = decode(data), Outline()
    try:
        _add_value(_parse(text), "", outline)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and error.colno == 1:
            return read_json_lines(data)
        outline.reading.losses.append(f"is not valid JSON at line {error.lineno}, so it was read as plain text")
        add_text(text, outline)
    return outline.reading


def read_json_lines(data: bytes) -> Reading:
    outline, broken = Outline(), []
    for number, line in enumerate(decode(data).split("\n"), 1):
        try:
            line = "\n".join(_fields(_parse(line), "")) if line.strip() else ""
        except json.JSONDecodeError:
            broken.append(number)
        outline.add("paragraph", line, (number, number))
    if broken:
        outline.reading.losses.append(
            f"has lines that are not valid JSON ({len(broken):,}, from line {broken[0]}), and were read as plain text"
        )
    return outline.reading


def _add_value(value: Any, path: str, outline: Outline) -> None:
    """A record is one block. What is larger is a section, named by its path."""
    fields = list(zip(range(_RECORD_FIELDS + 1), _fields(value, ""), strict=False))
    is_records = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    if not is_records and (len(fields) <= _RECORD_FIELDS or not isinstance(value, dict)):
        outline.add("paragraph", "\n".join(_fields(value, "")))
        return
    for key, item in enumerate(value) if is_records else value.items():
        outline.leave(0)
        inner = path if is_records else f"{path}.{key}".removeprefix(".")
        is_section = is_records or (isinstance(item, dict | list) and len(item) > _RECORD_FIELDS // 4)
        if name := inner if is_section else path:
            outline.enter(0, name)
        outline.part = f"at {name}" if name else ""
        if is_section:
            _add_value(item, inner, outline)
        else:
            outline.add("paragraph", "\n".join(_fields(item, str(key))))


def _fields(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _fields(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for number, item in enumerate(value):
            yield from _fields(item, f"{path}[{number}]")
    else:
        items = value if isinstance(value, list) else [value]
        shown = ", ".join(item if isinstance(item, str) else json.dumps(item) for item in items)
        yield f"{path}: {shown}" if path else shown


def read_notebook(data: bytes) -> Reading:
    try:
        cells = json.loads(decode(data))["cells"]
    except json.JSONDecodeError, KeyError, TypeError:
        raise ReadError("is cut short, or is not a notebook of format 4") from None
    outline = Outline()
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.get("source", ""))
        outline.part = f"cell {number}"
        if cell.get("cell_type") == "markdown":
            add_markdown(source, outline, numbered=False)
            continue
        outline.add("code", source)
        for output in cell.get("outputs", []):
            forms = output.get("data", {})
            shown = (
                output.get("text") or forms.get("text/markdown") or forms.get("text/plain") or output.get("evalue", "")
            )
            outline.add("code", COLOUR_CODE.sub("", "".join(shown)))
    return outline.finish()
