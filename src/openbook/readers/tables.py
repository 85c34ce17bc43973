"""Finds a table's header, and fills in the cells that span rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

NUMERIC = re.compile(r"[-+($€£¥ ]*\d[\d.,:/' -]*[%)€ ]*")
_YEAR = re.compile(r"(?:19|20)\d\d")
_MOST_COLUMNS = 200
_MOST_REPEATS = 100
_LONGEST_REPEAT = 100


class Cell(NamedTuple):
    text: str
    rows: int = 1
    columns: int = 1


def unspanned(rows: Iterable[Sequence[Cell]]) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each, so that a row makes sense alone."""
    from_above: dict[int, Cell] = {}  # By column.
    for row in rows:
        texts: list[str] = []
        own = list(reversed(row))
        while own or (row and len(texts) in from_above):
            cell = from_above.pop(len(texts), None) or own.pop()
            if cell.rows > 1 and len(texts) < _MOST_COLUMNS:
                from_above[len(texts)] = Cell(
                    cell.text[:_LONGEST_REPEAT], min(cell.rows, _MOST_REPEATS) - 1, cell.columns
                )
            texts += [cell.text, *[""] * (min(cell.columns, 50) - 1)]
        yield texts


def holds_numbers(cells: Sequence[str]) -> bool:
    """A year may be a column's name."""
    return any(NUMERIC.fullmatch(cell) and not _YEAR.fullmatch(cell.strip()) for cell in cells)


def header_depth(top: Sequence[Sequence[str]]) -> int:
    """How many rows name the columns. A title, or names of groups of columns, leave gaps that the next row fills."""
    for depth, (row, below) in enumerate(pairwise(top[:3]), 1):
        is_filled_below = any(cell and not (row[at : at + 1] or [""])[0] for at, cell in enumerate(below) if at)
        if not is_filled_below or holds_numbers(below) or depth + 1 == len(top):
            return depth
    return min(len(top), 3)
