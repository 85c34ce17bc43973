"""Removes running headers, footers and page numbers from a PDF's pages."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from openbook.readers.pdf_page import Line, Page, PageBlock, joined

_MARGIN = 0.13  # of the page's height
_SMALL_PRINT = 12.5  # points
_PAGE_NUMBER = re.compile(r"^(\d{1,4})\b(?![.,]\d)|(?:^|\s)(\d{1,4})(?: ?(?:of|/) ?\d+| ?[-–])?$")
_SET_OFF = re.compile(r"\b(?:page|seite|página|pagina|p\.) ?\d|[|·•–] ?\d+$|^\d+ ?[|·•–]", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"[-– ]*(?:page )?(?:\d{1,4}|[ivxl]{1,6})(?: ?(?:of|/) ?\d+)?[-– ]*", re.IGNORECASE)


class _Edge(NamedTuple):
    page: Page
    block: PageBlock
    line: Line

    @property
    def row(self) -> int:
        return round(self.line.top / 4)

    @property
    def numberings(self) -> set[tuple[int, int]]:
        """Each way in which the line could be a page number: its height, and its offset from the page's position."""
        if not (self.line.has_gap or _SET_OFF.search(self.line.text) or _BARE_NUMBER.fullmatch(self.line.text)):
            return set()  # A number within a sentence may count steps or zones.
        numbers = (int(first or last) for first, last in _PAGE_NUMBER.findall(self.line.text))
        return {(self.row, number - self.page.number) for number in numbers if number <= self.page.number + 500}


def remove_running_lines(pages: list[Page]) -> None:
    edges = [edge for page in pages for edge in _edges(page)]
    numberings = Counter(numbering for edge in edges for numbering in edge.numberings)
    wordings = Counter((edge.row, _wording(edge.line)) for edge in edges)
    # A line whose figures change from page to page, such as a total, is content even where two are equal.
    variants = Counter((row, re.sub(r"\d+", "", wording)) for row, wording in wordings)
    enough = min(3, max(2, len(pages)))
    kept: set[str] = set()
    for edge in edges:
        is_repeated = wordings[edge.row, _wording(edge.line)] >= enough
        counts_pages = any(numberings[numbering] >= enough for numbering in edge.numberings)
        is_small = edge.block.kind != "heading" or edge.line.bottom - edge.line.top < _SMALL_PRINT
        # A large "Invoice 7" on page 7 is content, however regular it is.
        is_numbering = is_small and (counts_pages or (is_repeated and _wording(edge.line) != edge.line.text))
        is_fixed = is_repeated and variants[edge.row, re.sub(r"\d+", "", edge.line.text)] == 1
        if is_numbering or (is_fixed and edge.line.text in kept):
            _remove(edge)
        else:
            kept.add(edge.line.text)  # It may be the only mention of the company or the version, so one stays.


def _wording(line: Line) -> str:
    """Without a page number before it, which need not follow the pages' positions, as in an extract."""
    return "" if _BARE_NUMBER.fullmatch(line.text) else re.sub(r"^\d{1,3} (?=.{20})", "", line.text)


def _edges(page: Page) -> Iterator[_Edge]:
    """The lines in the top and bottom margins that stand apart from the page's body."""
    lines = sorted(
        (_Edge(page, block, line) for block in page.blocks for line in block.lines), key=lambda e: e.line.top
    )
    if len(lines) == 1 and len(page.blocks) == 1 and not _BARE_NUMBER.fullmatch(lines[0].line.text):
        return
    top = [edge for edge in lines if edge.line.bottom < _MARGIN * page.height]
    bottom = [edge for edge in lines if edge.line.top > (1 - _MARGIN) * page.height]
    for outer, inward in ((top, lines), (bottom[::-1], lines[::-1])):
        for count, edge in enumerate(outer[:4], 1):
            if count == len(inward) or _stand_apart(edge.line, inward[count].line):
                yield from outer[:count]
                break


def _stand_apart(one: Line, other: Line) -> bool:
    return max(one.top - other.bottom, other.top - one.bottom) > 0.8 * (one.bottom - one.top)


def _remove(edge: _Edge) -> None:
    edge.block.lines.remove(edge.line)
    edge.block.text = joined(edge.block.lines)
    if edge.block.lines:
        edge.block.top = edge.block.lines[0].top
    else:
        edge.page.blocks[:] = [block for block in edge.page.blocks if block is not edge.block]
