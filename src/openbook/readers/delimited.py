"""Reads CSV and TSV, with any usual separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from openbook.readers.grids import Row, add_grid
from openbook.readers.outline import Outline, Reading
from openbook.readers.text import decode

_SEPARATORS = "\t;|,"  # In a tie the rarer wins: "a;1,5" has a decimal comma, not a semicolon in a name.
_DECLARED = re.compile(r'"?sep=(.)"?\n')
_SAMPLE = 200_000

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


def read_delimited(data: bytes) -> Reading:
    text = decode(data)
    if declared := _DECLARED.match(text):
        text = text[declared.end() :]
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _fit(text[:_SAMPLE], mark))
    outline = Outline()
    add_grid(_rows(text, separator, outline.reading.losses), outline)
    return outline.finish()


def _reader(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _fit(sample: str, separator: str) -> tuple[int, bool]:
    """How many rows agree on a width of two or more, and whether that is most of them."""
    rows = (row for row in islice(_reader(io.StringIO(sample), separator), 300) if any(row))
    widths = Counter(map(len, rows))
    agreeing = max((count for width, count in widths.items() if width > 1), default=0)
    is_most = 2 * agreeing >= widths.total()
    return agreeing if is_most or separator == "," else 0, is_most or separator == ","


def _rows(text: str, separator: str, losses: list[str]) -> Iterator[Row]:
    has_run_out = False

    def lines() -> Iterator[str]:
        nonlocal has_run_out
        yield from (line[0] for line in re.finditer(r".*\n|.+", text))
        has_run_out = True

    for number, cells in enumerate(_reader(lines(), separator), 1):
        if has_run_out:  # The parser asked for more in the middle of a row.
            losses.append(
                f"has a quotation mark in row {number} that is never closed, so the rest was read as one cell"
            )
        yield number, cells
