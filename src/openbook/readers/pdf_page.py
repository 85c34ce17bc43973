"""One page of a PDF, reduced from liteparse's layout to what the reader needs."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from liteparse.types import LayoutBlock, ParsedPage, TextItem

_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|\*+|~~|</?(?:u|sup|sub)>")
_LIGATURE = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")
_LEADER = re.compile(r"(?: ?\.){5,}")
_FIXED_WIDTH = re.compile(r"mono|courier|consol|menlo|typewriter|cm(?:sl|i)?tt|sftt|nimbusmon", re.IGNORECASE)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_CJK_GAP = re.compile("(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff\uff00-\uffef])")
_CODE_INDENT = 8  # points


@dataclass(slots=True)
class Line:
    text: str
    left: float
    top: float
    bottom: float
    is_fixed_width: bool


@dataclass(slots=True)
class PageBlock:
    kind: Literal["heading", "paragraph", "list", "code", "table"]
    text: str
    top: float
    level: int = 0
    lines: list[Line] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    has_header: bool = False


@dataclass(slots=True)
class Page:
    number: int
    height: float
    blocks: list[PageBlock]
    turn: int = 0
    """By how many degrees, clockwise, most of its text is turned."""


def reduced(page: ParsedPage) -> Page:
    blocks = [part for block in page.blocks or [] for part in _blocks(block, page.text_items)]
    turns = dict.fromkeys((0, 90, 180, 270), 0)
    for item in page.text_items:
        turns[round(item.rotation / 90) % 4 * 90] += len(item.text)
    return Page(page.page_num, page.height, blocks, max(turns, key=turns.__getitem__))


def joined(lines: list[Line]) -> str:
    text = ""
    for line in lines:
        is_broken_word = re.search(r"[^\W\d_]-$", text[-2:]) and line.text[:1].islower()
        text = text[:-1] + line.text if is_broken_word else f"{text} {line.text}"
    return _tidy(text)


def _blocks(block: LayoutBlock, items: list[TextItem]) -> list[PageBlock]:
    top = block.bbox.y if block.bbox else 0.0
    if block.kind == "table":
        rows = [[_tidy(cell.text) for cell in row] for row in [block.header or [], *(block.rows or [])] if row]
        return [PageBlock("table", "", top, rows=rows, has_header=bool(block.header))]
    if block.lines:
        return [PageBlock("code", "\n".join(block.lines), top)]
    text = _tidy(_MARKUP.sub(lambda markup: markup[1] or "", block.text or ""))
    if not text:
        return []
    lines = [] if _RIGHT_TO_LEFT.search(text) else _lines([items[at] for at in block.text_item_indices])
    if block.kind == "heading":
        return [PageBlock("heading", text, top, block.level or 1, lines)]
    if block.kind == "list_item":
        return [PageBlock("list", f"{block.marker if block.ordered else '-'} {text}", top, lines=lines)]
    return _without_code(PageBlock("paragraph", text, top, lines=lines))


def _without_code(paragraph: PageBlock) -> list[PageBlock]:
    """liteparse runs a short, indented example into the prose around it."""
    margin = min((line.left for line in paragraph.lines), default=0)
    runs = [
        (is_code, list(run))
        for is_code, run in groupby(
            paragraph.lines, lambda line: line.is_fixed_width and line.left > margin + _CODE_INDENT * 2
        )
    ]
    if len(paragraph.lines) == 1 and paragraph.lines[0].is_fixed_width and len(paragraph.text) < 60:
        return [PageBlock("code", paragraph.text, paragraph.top, lines=paragraph.lines)]
    if len(runs) < 2:
        return [paragraph]
    return [
        PageBlock("code", "\n".join(line.text for line in run), run[0].top)
        if is_code
        else PageBlock("paragraph", joined(run), run[0].top, lines=run)
        for is_code, run in runs
    ]


def _lines(items: list[TextItem]) -> list[Line]:
    rows: list[list[TextItem]] = []
    for item in sorted(items, key=lambda item: item.y):
        if rows and item.y < rows[-1][0].y + 0.7 * max(rows[-1][0].height, item.height):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [_line(sorted(row, key=lambda item: item.x)) for row in rows]


def _line(items: list[TextItem]) -> Line:
    text, right = "", items[0].x
    for item in items:
        text += f" {item.text}" if item.x - right > 0.1 * item.height else item.text
        right = item.x + item.width
    is_fixed_width = all(_FIXED_WIDTH.search(item.font_name or "") for item in items)
    return Line(text.strip(), items[0].x, items[0].y, max(item.y + item.height for item in items), is_fixed_width)


def _tidy(text: str) -> str:
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    return _CJK_GAP.sub("", " ".join(_LEADER.sub(" … ", text).split()))
