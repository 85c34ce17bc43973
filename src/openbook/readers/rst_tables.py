"""The four ways to write a table in reStructuredText."""

import csv
import re
from itertools import pairwise

from openbook.records import Lines

Row = tuple[list[str], Lines]
_BORDER = re.compile(r" *(?:\+[-=+| ]+\+|[-=]{2,}(?: +[-=]{2,})*)")
_LISTED = re.compile(r"( *)(?:[*-] +)?[*-](?: +|$)")


def drawn(lines: list[str], start: int) -> tuple[list[Row], int]:
    """A grid table or a simple table, and the line after it."""
    border, end = lines[start], start + 1
    is_grid = border.endswith("+")
    while end < len(lines) and (
        lines[end] or (not is_grid and lines[end - 1] != border and any(lines[end + 1 : end + 2]))
    ):
        end += 1
    if is_grid:
        edges = [column + 1 for column, mark in enumerate(border) if mark == "+"][:-1]
    else:
        edges = [column.start() for column in re.finditer("=+", border)]
    rows: list[Row] = []
    is_open = False
    for number in range(start + 1, end):
        cells = _cells(lines[number], edges, is_grid)
        if _BORDER.fullmatch(lines[number]):
            is_open = False
        elif is_open and (is_grid or not cells[0].strip()):
            before, (first, _) = rows.pop()
            rows.append(([f"{a} {b}" for a, b in zip(before, cells, strict=True)], (first, number + 1)))
        elif lines[number]:
            rows.append((cells, (number + 1, number + 1)))
            is_open = True
    return rows, end


def _cells(line: str, edges: list[int], is_grid: bool) -> list[str]:
    """A cell that spans columns has no gap at their edge, and stays whole."""
    gaps = ("", "|" if is_grid else " ")
    cuts = [0, *(edge if line[edge - 1 : edge] in gaps else None for edge in edges[1:]), len(line)]
    texts = (line[start:end] for start, end in pairwise(cut for cut in cuts if cut is not None))
    cells = [next(texts).strip() if cut is not None else "" for cut in cuts[:-1]]
    return [cell.strip("|") for cell in cells] if is_grid else cells


def listed(lines: list[str], start: int, end: int) -> list[Row]:
    rows: list[Row] = []
    row_indent = None
    for number, line in enumerate(lines[start:end], start + 1):
        marker = _LISTED.match(line)
        if marker and row_indent is None:
            row_indent = len(marker[1])
        if marker and len(marker[1]) == row_indent:
            rows.append(([line[marker.end() :]], (number, number)))
        elif rows and line:
            cells, (first, _) = rows.pop()
            is_new_cell = marker and len(marker[1]) <= (row_indent or 0) + 2
            cells += [line[marker.end() :]] if marker and is_new_cell else [f"{cells.pop()} {line}"]
            rows.append((cells, (first, number)))
    return rows


def separated(lines: list[str], start: int, end: int) -> list[Row]:
    numbered = ((number, line.strip()) for number, line in enumerate(lines[start:end], start + 1))
    own = ((n, line.removeprefix(":header:")) for n, line in numbered if not re.match(r":(?!header:)[\w-]+:", line))
    return [(next(csv.reader([line.strip()], skipinitialspace=True)), (n, n)) for n, line in own if line]
