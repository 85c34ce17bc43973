"""Collects a document's blocks, and gives each its heading path and place."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from typing import Any

from openbook.readers.tables import header_depth
from openbook.records import Block, Kind, Lines

LOCKED = "is password-protected; save a copy without the password"
CUT_SHORT = "is cut short, as after an unfinished copy or download; copy it again"

_LONGEST_HEADING = 200
_LONGEST_BLOCK = 20_000
_WIDEST_GAP = 60  # empty cells
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Reading:
    """What a reader made of a document."""

    blocks: list[Block] = field(default_factory=list)
    title: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)
    """What could not be read, in words for the user."""


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def join_lines(lines: Iterable[str]) -> str:
    """Printed lines as running text, with the words that were hyphenated made whole."""
    text = ""
    for line in lines:
        is_broken_word = text[-1:] == "-" and text[-2:-1].isalpha() and line[:1].islower()
        is_compound = "-" in text[-40:-1].rpartition(" ")[2]
        text = (text if is_compound else text[:-1]) + line if is_broken_word else f"{text} {line}"
    return text.strip()


def _trimmed(cells: Sequence[str]) -> list[str]:
    texts = [cell and one_line(cell) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    if len(texts) < _WIDEST_GAP:
        return texts
    # One stray cell in a sheet's last column must not cost sixteen thousand bars.
    return [
        text for is_filled, run in groupby(texts, bool) for text in (run if is_filled else islice(run, _WIDEST_GAP))
    ]


class Outline:
    def __init__(self) -> None:
        self.reading = Reading()
        self.part = ""
        self.page: int | None = None
        self._levels: list[float] = []
        self.path: tuple[str, ...] = ()

    def heading(self, level: float, text: str, lines: Lines | None = None, *, name: str | None = None) -> None:
        """Start a section. `name` stands for it in heading paths, where that differs from its text."""
        if text.strip():
            self.enter(level, name or text)
            self.add("heading", text, lines)

    def enter(self, level: float, name: str) -> None:
        self.leave(level)
        self._levels.append(level)
        self.path += (one_line(name)[:_LONGEST_HEADING],)

    def leave(self, level: float) -> None:
        """End the open sections of this level and deeper."""
        while self._levels and self._levels[-1] >= level:
            self._levels.pop()
            self.path = self.path[:-1]

    def add(self, kind: Kind, text: str, lines: Lines | None = None, header: str = "") -> None:
        text = _CONTROLS.sub(" ", text).rstrip()
        if not text:
            return
        start = 0
        # Text without a blank line, such as a log, comes as several blocks, which keeps later stages linear.
        while len(text) - start > _LONGEST_BLOCK and (end := text.find("\n", start + _LONGEST_BLOCK // 2)) > 0:
            last = lines and min(lines[0] + text.count("\n", start, end), lines[1])
            self._append(kind, text[start:end], (lines[0], last) if lines and last else None, header)
            start, lines = end + 1, (min(last + 1, lines[1]), lines[1]) if lines and last else None
        self._append(kind, text[start:], lines, header)

    def _append(self, kind: Kind, text: str, lines: Lines | None, header: str) -> None:
        if text.strip():
            self.reading.blocks.append(Block(kind, text, self.path, self.part, self.page, lines, header))

    def table(
        self,
        rows: Iterable[tuple[Sequence[str], Lines | None]],
        *,
        caption: str = "",
        header: str | None = None,
        kind: Kind = "table",
    ) -> str:
        """Add rows, and return their header. The first rows name the columns, unless `header` is given."""
        filled = ((texts, lines) for cells, lines in rows if (texts := _trimmed(cells)))
        top = list(islice(filled, 4))
        if header is None:
            depth = header_depth([texts for texts, _ in top])
            for texts, lines in top[:depth]:
                self.add(kind, " | ".join(texts), lines)
            header = "\n".join(filter(None, [one_line(caption), *(" | ".join(texts) for texts, _ in top[:depth])]))
            del top[:depth]
        for texts, lines in chain(top, filled):
            self.add(kind, " | ".join(texts), lines, header)
        return header

    def finish(self, title: str = "") -> Reading:
        """Without a stated title, a heading that opens the document and encloses the rest is its title."""
        blocks = [block for block in self.reading.blocks if block.kind != "fields"]
        if not title and blocks and blocks[0].headings and blocks[0].headings[:1] == blocks[-1].headings[:1]:
            title = blocks[0].headings[0]
        self.reading.title = one_line(title)[:_LONGEST_HEADING]
        return self.reading
