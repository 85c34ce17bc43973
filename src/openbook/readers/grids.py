"""Finds the tables in a grid of cells, as a person lays them out in a spreadsheet or exports them as CSV."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from openbook.readers.outline import Outline, one_line
from openbook.readers.tables import holds_numbers

Row = tuple[int, list[str]]  # Its number, and its cells.
_LOOKAHEAD = 30
_NO_VALUE = ("n/a", "na", "none", "null", "nil", "tbd", "unknown", "missing", "pending", "free", "--")


def add_grid(rows: Iterable[Row], outline: Outline, caption: str = "") -> None:
    filled: Iterator[Row] = ((number, cells) for number, cells in rows if any(map(str.strip, cells)))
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
            unread = [row for row in top if row[0] > left_over[-1][0]]
            filled = chain(left_over, unread, filled)


def _first_filled(cells: list[str]) -> int:
    return next(at for at, cell in enumerate(cells) if cell.strip())


def _width(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _count_titles(top: list[Row]) -> int:
    """Lines above the header fill few cells, compared with the table under them."""
    widths = [_width(cells) for _, cells in top]
    usual = sorted(widths)[len(widths) * 3 // 4]
    for at, ((number, cells), (next_number, _)) in enumerate(pairwise(top)):
        lacks_only_corner = not cells[0].strip() and widths[at] == usual - 1 and usual == len(cells)
        if widths[at] > usual / 2 or lacks_only_corner or (widths[at] > 2 and next_number == number + 1):
            return at
    return len(top) - 1


def _until_next_table(rows: Iterator[Row], left_over: list[Row]) -> Iterator[Row]:
    """Rows after a gap are held back until it is plain whether they start another table."""
    last_number, last_cells = 0, list[str]()
    for count, (number, cells) in enumerate(rows):
        if left_over or (count > 1 and number > last_number + 1):
            left_over.append((number, cells))
            if _width(cells) == 1 and len(left_over) < 3:  # Perhaps its title.
                continue
            if _is_header(cells, last_cells):
                return
            yield from left_over
            left_over.clear()
        else:
            yield number, cells
        last_number, last_cells = number, cells
    yield from left_over
    left_over.clear()


def _is_header(cells: list[str], above: list[str]) -> bool:
    """Different names in all of the columns that held numbers. In doubt, the old header stays."""
    columns = [at for at, cell in enumerate(above) if holds_numbers([cell])]
    names = [cells[at].strip() for at in columns if at < len(cells)]
    are_names = all(len(name) > 1 and name.lower() not in _NO_VALUE for name in names) and len(set(names)) == len(names)
    return bool(names) and are_names and _width(cells) > 1 and not holds_numbers(cells)
