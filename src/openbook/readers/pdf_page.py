"""One page of a PDF, reduced from liteparse's layout to what the reader needs."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Literal

from liteparse.types import AnnotationRect, LayoutBlock, LayoutCell, ParsedPage, TextItem

from openbook.readers.outline import join_lines

_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|\*+|(~~|`|</?(?:u|sup|sub)>)")
_LIGATURE = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")
_LEADER = re.compile(r"(?: ?\.){5,}")
_FIXED_WIDTH = re.compile(r"mono|courier|consol|menlo|typewriter|cm(?:sl|i)?tt|sftt|nimbusmon", re.IGNORECASE)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_CJK_GAP = re.compile("(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff\uff00-\uffef])")
_NOT_LETTERS = re.compile(r"[\W_]+")
_CODE_INDENT = 8  # points


@dataclass(slots=True)
class Line:
    text: str
    left: float
    top: float
    bottom: float
    is_fixed_width: bool
    has_gap: bool
    """Whether a part of it stands far from the rest, as a page number does."""


@dataclass(slots=True)
class PageBlock:
    kind: Literal["heading", "paragraph", "list", "code", "table"]
    text: str
    top: float
    level: int = 0
    lines: list[Line] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    bottom: float = 0


@dataclass(slots=True)
class Page:
    number: int
    height: float
    blocks: list[PageBlock]
    turn: int = 0
    """By how many degrees, clockwise, most of its text is turned."""


def all_text(blocks: list[PageBlock]) -> str:
    return "".join(block.text + "".join(map("".join, block.rows)) for block in blocks)


def reduced(page: ParsedPage) -> Page:
    blocks = [part for block in _mended(page) for part in _blocks(block, page.text_items)]
    blocks = _run_together(blocks) + _left_out(page.text_items, blocks)
    turns = dict.fromkeys((0, 90, 180, 270), 0)
    for item in page.text_items:
        turns[round(item.rotation / 90) % 4 * 90] += len(item.text)
    return Page(page.page_num, page.height, blocks, max(turns, key=turns.__getitem__))


def joined(lines: list[Line]) -> str:
    return _tidy(join_lines(line.text for line in lines))


def _blocks(block: LayoutBlock, items: list[TextItem]) -> list[PageBlock]:
    top = block.bbox.y if block.bbox else 0.0
    if block.kind == "table":
        rows = [[_tidy(cell.text) for cell in row] for row in _rows(block)]
        return [PageBlock("table", "", top, rows=rows, bottom=top + (block.bbox.height if block.bbox else 0))]
    if block.lines:
        return [PageBlock("code", "\n".join(block.lines), top)]
    own_items = [items[at] for at in block.text_item_indices] or _inside(items, block.bbox)
    if not (text := _tidy(_without_markup(block.text or "", own_items))):
        return []
    lines = [] if _RIGHT_TO_LEFT.search(text) else _lines(own_items)
    if block.kind == "heading":
        return [PageBlock("heading", text, top, block.level or 1, lines)]
    if block.kind == "list_item":
        return [PageBlock("list", f"{block.marker if block.ordered else '-'} {text}", top, lines=lines)]
    return _without_code(PageBlock("paragraph", text, top, lines=lines))


def _inside(items: list[TextItem], box: AnnotationRect | None) -> list[TextItem]:
    if not box:
        return []
    return [i for i in items if -2 <= i.x - box.x <= box.width and -2 <= i.y - box.y <= box.height - i.height / 2]


def _without_markup(markdown: str, items: list[TextItem]) -> str:
    """liteparse escapes a literal asterisk, but writes a literal <u> or ~~ just as it does its own."""

    def plain(markup: re.Match[str]) -> str:
        if markup[2] and any(markup[2] in item.text for item in items):
            return markup[2]
        return "^" if markup[2] == "<sup>" else markup[1] or ""

    return _MARKUP.sub(plain, markdown)


def _mended(page: ParsedPage) -> list[LayoutBlock]:
    """liteparse can take a long, narrow table for two columns of the page, and so part each row."""
    blocks: list[LayoutBlock] = []
    for block in page.blocks or []:
        left, right = blocks[-1].bbox if blocks and blocks[-1].kind == "table" else None, block.bbox
        if (
            block.kind == "table"
            and left
            and right
            and abs(left.y - right.y) < 8
            and abs(left.height - right.height) < 16
        ):
            x, x_end = min(left.x, right.x), max(left.x + left.width, right.x + right.width)
            both = replace(left, x=x, width=x_end - x)
            blocks[-1] = replace(block, header=None, rows=_grid(_inside(page.text_items, both)))
        else:
            blocks.append(block)
    return blocks


def _grid(items: list[TextItem]) -> list[list[LayoutCell]]:
    """The fullest row gives the columns."""
    rows = _item_rows(items)
    centres = [item.x + item.width / 2 for item in max(rows, key=len, default=[])]
    grid = [[LayoutCell("") for _ in centres] for _ in rows]
    for cells, row in zip(grid, rows, strict=True):
        for item in row:
            distances = [abs(centre - item.x - item.width / 2) for centre in centres]
            cells[distances.index(min(distances))].text += f" {item.text}"
    return grid


def _run_together(blocks: list[PageBlock]) -> list[PageBlock]:
    """liteparse may end a paragraph in the middle of a sentence, where the font changes."""
    joined: list[PageBlock] = []
    for block in blocks:
        last = joined[-1] if joined and joined[-1].kind == block.kind == "paragraph" else None
        if last and last.lines and block.lines and last.text[-1].isalnum() and block.text[0].islower():
            above = last.lines[-1]
            if 0 <= block.lines[0].top - above.top < 1.6 * (above.bottom - above.top):
                last.text, last.lines = f"{last.text} {block.text}", last.lines + block.lines
                continue
        joined.append(block)
    return joined


def _left_out(items: list[TextItem], blocks: list[PageBlock]) -> list[PageBlock]:
    """liteparse's layout now and then drops a piece of the page. Out of place is better than lost."""
    kept = _NOT_LETTERS.sub("", all_text(blocks))
    words = ((item, _NOT_LETTERS.sub("", _tidy(item.text))) for item in items if not _RIGHT_TO_LEFT.search(item.text))
    doubtful = [(item, letters) for item, letters in words if letters not in kept]
    if not doubtful:
        return []
    # A piece that was only split or put in another order leaves the count of letters as it was.
    missing = Counter(_NOT_LETTERS.sub("", _tidy("".join(item.text for item in items)))) - Counter(kept)
    lines = _lines([item for item, letters in doubtful if 2 * (Counter(letters) & missing).total() > len(letters)])
    return [PageBlock("paragraph", _tidy(line.text), line.top, lines=[line]) for line in lines]


def _rows(table: LayoutBlock) -> list[list[LayoutCell]]:
    return [row for row in [table.header or [], *(table.rows or [])] if row]


def _without_code(paragraph: PageBlock) -> list[PageBlock]:
    """liteparse runs a short, indented example into the prose around it."""
    margin = min((line.left for line in paragraph.lines), default=0)

    def is_example(line: Line) -> bool:
        # A paragraph's first line may be indented a little too, but it runs to the margin.
        return line.is_fixed_width and line.left - margin > _CODE_INDENT * (1 if len(line.text) < 60 else 2)

    runs = [(is_code, list(run)) for is_code, run in groupby(paragraph.lines, is_example)]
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
    return [_line(row) for row in _item_rows(items)]


def _item_rows(items: list[TextItem]) -> list[list[TextItem]]:
    rows: list[list[TextItem]] = []
    for item in sorted(items, key=lambda item: item.y):
        if rows and item.y < rows[-1][0].y + 0.7 * max(rows[-1][0].height, item.height):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: item.x) for row in rows]


def _line(items: list[TextItem]) -> Line:
    text, right = "", items[0].x
    for item in items:
        text += f" {item.text}" if item.x - right > 0.1 * item.height else item.text
        right = item.x + item.width
    is_fixed_width = all(_FIXED_WIDTH.search(item.font_name or "") for item in items)
    has_gap = any(after.x - item.x - item.width > item.height for item, after in pairwise(items))
    return Line(text.strip(), items[0].x, items[0].y, max(i.y + i.height for i in items), is_fixed_width, has_gap)


def _tidy(text: str) -> str:
    text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    return _CJK_GAP.sub("", " ".join(_LEADER.sub(" … ", text).split()))
