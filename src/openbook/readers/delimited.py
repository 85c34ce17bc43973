"""Reads CSV and TSV, with any usual separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from openbook.readers.grids import Row, add_grid
from openbook.readers.outline import Outline, Reading
from openbook.readers.text import decode

_SEPARATORS = "\t;|,"  # In a tie the rarer wins: "a;1,5" has a decimal comma, not a semicolon in a name.
_DECLARED = re.compile(r'"?sep=(.)"?\n')
_SAMPLE = 200_000

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


def read_delimited(data: bytes) -> Reading:
    outline = Outline()
    add_grid(delimited_rows(data, outline.reading.losses), outline)
    return outline.finish()


def delimited_rows(data: bytes, losses: list[str]) -> Iterator[Row]:
    text = decode(data)
    if declared := _DECLARED.match(text):
        text = text[declared.end() :]
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _fit(text[:_SAMPLE], mark))
    return _rows(text, separator, losses)


def _reader(lines: Iterator[str], separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _fit(sample: str, separator: str) -> tuple[int, bool]:
    """How many rows agree on a width of two or more, and whether that is most of them."""
    rows = (row for row in islice(_reader(io.StringIO(sample), separator), 300) if any(row))
    widths = Counter(map(len, rows))
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    is_most = 2 * agreeing >= widths.total()
    return agreeing if is_most or separator == "," else 0, is_most or separator == ","


def _rows(text: str, separator: str, losses: list[str]) -> Iterator[Row]:
    """Where quotation marks do not pair up as CSV's do, they are text, and each line is a row."""
    paired = _reader(_lines(re.sub(r'" +(?=[,;|\t\n])', '"', text)), separator, strict=True)
    rows = 0
    try:
        for _ in paired if '"' in text else ():
            rows += 1
    except csv.Error:
        if separator == "\t":  # Most programs that write TSV never quote.
            return enumerate(_reader(_lines(text), separator, quoting=csv.QUOTE_NONE), 1)
        losses.append(f"has a stray quotation mark in row {rows + 1}, so each line was read as a row of its own")
        return enumerate((next(_reader(iter([line]), separator)) for line in _lines(text)), 1)
    return enumerate(_reader(_lines(text), separator), 1)
