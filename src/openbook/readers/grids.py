"""Finds the tables in a grid of cells, as a person lays them out in a spreadsheet or exports them as CSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from openbook.readers.outline import Outline, one_line

Row = tuple[int, list[str]]  # Its number, and its cells.
_LOOKAHEAD = 30
_NUMERIC = re.compile(r"[-+($€£¥ ]*\d[\d.,:/' -]*[%)€ ]*")


def add_grid(rows: Iterable[Row], outline: Outline, caption: str = "") -> None:
    filled = ((number, cells) for number, cells in rows if any(map(str.strip, cells)))
    while top := list(islice(filled, _LOOKAHEAD)):
        titles = _count_titles(top)
        for number, cells in top[:titles]:
            outline.add("row", one_line(" ".join(cells)), (number, number))
        above = " ".join([caption, *(" ".join(cells) for _, cells in top[:titles])])
        left_over: list[Row] = []
        table = _until_next_table(chain(top[titles:], filled), left_over)
        margin = min(_first_filled(cells) for _, cells in top[titles:])
        outline.table(
            ((cells[min(margin, _first_filled(cells)) :], (number, number)) for number, cells in table),
            caption=above.strip(),
            kind="row",
        )
        if left_over:
            unread = [row for row in top if row[0] > left_over[0][0]]
            filled = chain(left_over, unread, filled)


def _first_filled(cells: list[str]) -> int:
    return next(at for at, cell in enumerate(cells) if cell.strip())


def _width(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _count_titles(top: list[Row]) -> int:
    """Lines above the header fill few cells, compared with the table under them."""
    widths = [_width(cells) for _, cells in top]
    usual = sorted(widths)[len(widths) * 3 // 4]
    return next(at for at, width in enumerate(widths) if width > usual / 2 or (width > 2 and at + 1 < len(widths)))


def _until_next_table(rows: Iterator[Row], left_over: list[Row]) -> Iterator[Row]:
    """After a gap, words in all of the columns that held numbers are the header of another table."""
    last_number, last_cells = 0, list[str]()
    for count, (number, cells) in enumerate(rows):
        if count > 1 and number > last_number + 1 and not any(map(_NUMERIC.fullmatch, cells)):
            under_numbers = [
                cell.strip() for cell, above in zip(cells, last_cells, strict=False) if _NUMERIC.fullmatch(above)
            ]
            if len(under_numbers) > 1 and _width(cells) > 1 and all(len(cell) > 3 for cell in under_numbers if cell):
                left_over.append((number, cells))
                return
        yield number, cells
        last_number, last_cells = number, cells
