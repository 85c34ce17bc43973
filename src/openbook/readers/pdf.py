"""Reads PDF: liteparse finds each page's layout, and PDFium gives the bookmarks."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import liteparse
import pypdfium2

from openbook.errors import ReadError
from openbook.language.sentences import sentence_spans
from openbook.readers.outline import CUT_SHORT, LOCKED, Outline, Reading
from openbook.readers.pdf_margins import remove_running_lines
from openbook.readers.pdf_page import Page, PageBlock, reduced
from openbook.readers.pdf_scans import read_scans
from openbook.readers.tables import holds_numbers

_BATCH = 100  # pages
_LAYOUT_LEVEL = 100  # Headings that were guessed from the layout rank below those that the author bookmarked.
_pdfium = threading.Lock()  # PDFium is not thread-safe.


class _Bookmark(NamedTuple):
    top: float
    level: int
    title: str


def read_pdf(data: bytes) -> Reading:
    if b"%PDF-" not in data[:1024]:  # liteparse would hand anything else to an office program.
        what = "a web page, not" if b"<html" in data[:2000].lower() else "not"
        raise ReadError(f"is {what} a PDF, though it is named as one")
    with _pdfium, _opened(data) as document:
        outline = Outline()
        pages = _pages(data, len(document))
        outline.reading.losses = read_scans(pages, document)
        remove_running_lines(pages)
        _restore_hyphens(pages)
        for page, following in pairwise(pages):
            _finish_sentence(page, following)
        _add_pages(pages, _bookmarks(document), outline)
        title = document.get_metadata_value("Title")
        # Programs fill the title with the file's name or "untitled".
        return outline.finish(title if " " in title and not re.search(r"\.\w{3,4}$|^untitled", title, re.I) else "")


def _opened(data: bytes) -> Any:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise ReadError(LOCKED) from None
        if b"%%EOF" not in data[-2048:]:
            raise ReadError(CUT_SHORT) from None
        raise ReadError(f"is a damaged PDF ({error})") from None


def _pages(data: bytes, count: int) -> list[Page]:
    pages = {page.number: page for page in _parsed(data, count)}
    if turned := [(page.number, page.turn) for page in pages.values() if page.turn]:
        numbers = ",".join(str(number) for number, _ in turned)
        upright = _parsed(data, count, target_pages=numbers, page_orientation_corrections=turned)
        pages |= {page.number: page for page in upright}
    return [pages.get(number) or Page(number, 0, []) for number in range(1, count + 1)]


def _parsed(data: bytes, count: int, **options: Any) -> Iterator[Page]:
    parser = liteparse.LiteParse(
        ocr_enabled=False,  # It would download language data.
        max_pages=count,  # It would stop at 1,000 in silence.
        keep_headers_footers=True,
        extract_blocks=True,
        extract_links=False,
        continue_on_page_error=True,
        quiet=True,
        **options,
    )
    try:
        results = [parser.parse(data)] if options else (batch.result for batch in parser.parse_batches(data, _BATCH))
        for result in results:
            yield from map(reduced, result.pages)
    except liteparse.ParseError as error:
        raise ReadError(f"is a damaged PDF ({error})") from None


def _restore_hyphens(pages: list[Page]) -> None:
    """A word that is broken at the end of a line keeps its hyphen if the document writes it so elsewhere."""
    blocks = [block for page in pages for block in page.blocks]
    compounds = {word.lower() for block in blocks for word in re.findall(r"\b\w+-\w+", block.text)}
    for block in blocks:
        for line, following in pairwise(block.lines):
            broken = line.text.endswith("-") and re.search(r"(-?)(\w+)-\n(\w+)", f"{line.text[-40:]}\n{following.text}")
            if broken and (broken[1] or f"{broken[2]}-{broken[3]}".lower() in compounds):
                block.text = re.sub(rf"\b{broken[2]}{broken[3]}\b", f"{broken[2]}-{broken[3]}", block.text, count=1)


def _finish_sentence(page: Page, following: Page) -> None:
    """Move the end of a sentence back to the page that it starts on."""
    if not page.blocks or not following.blocks:
        return
    last, first = page.blocks[-1], following.blocks[0]
    is_open = last.kind in ("paragraph", "list") and (last.text[-1].isalnum() or last.text[-1] in ",-")
    if is_open and first.kind == "paragraph" and first.text[0].islower():
        _, end = sentence_spans(first.text)[0]
        last.text = (last.text[:-1] if last.text.endswith("-") else last.text + " ") + first.text[:end]
        first.text = first.text[end:].strip()
        if not first.text:
            del following.blocks[0]


def _bookmarks(document: Any) -> dict[int, list[_Bookmark]]:
    by_page = defaultdict(list)
    for bookmark in document.get_toc():
        target, title = bookmark.get_dest(), bookmark.get_title()
        if target and title.strip() and (index := target.get_index()) is not None and index < len(document):
            mode, position = target.get_view()
            height = document.get_page_size(index)[1]
            has_height = mode == pypdfium2.raw.PDFDEST_VIEW_XYZ and len(position) > 1 and position[1]
            by_page[index + 1].append(_Bookmark(height - position[1] if has_height else 0, bookmark.level, title))
    return by_page


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text).lower()


def _placed(bookmarks: list[_Bookmark], blocks: list[PageBlock]) -> dict[int, list[tuple[_Bookmark, bool]]]:
    """By block: the bookmarks that point at it, and whether the block is their heading."""
    placed = defaultdict(list)
    start = 0
    for bookmark in bookmarks:
        title = _letters(bookmark.title)
        below = [at for at in range(start, len(blocks)) if blocks[at].top >= bookmark.top - 12]
        is_named = {at: 0 <= len(text := _letters(blocks[at].text)) - len(title) < 10 and title in text for at in below}
        start = next((at for at in below if title and is_named[at]), below[0] if below else len(blocks))
        placed[start].append((bookmark, bool(title) and is_named.get(start, False)))
    return placed


def _add_pages(pages: list[Page], bookmarks: dict[int, list[_Bookmark]], outline: Outline) -> None:
    open_table: tuple[str, list[str]] | None = None  # The header and last row of a table that ended the last page.
    for page in pages:
        outline.page, outline.part = page.number, f"page {page.number}"
        placed = _placed(bookmarks.get(page.number, []), page.blocks)
        for at, block in enumerate(page.blocks):
            for bookmark, _ in placed[at]:
                outline.enter(bookmark.level, bookmark.title)
            if any(is_heading for _, is_heading in placed[at]):
                outline.add("heading", block.text)
            elif block.kind == "heading":
                outline.heading(_LAYOUT_LEVEL + block.level, block.text)
            elif block.kind != "table":
                outline.add(block.kind, block.text)
            elif block.rows:
                before = page.blocks[at - 1].text if at else ""
                goes_on = open_table and not at and _are_alike(open_table[1], block.rows[0])
                header = outline.table(
                    ((row, None) for row in block.rows),
                    caption=before if re.match(r"(?i)(tab|表)\D{0,5}\d", before) and len(before) < 200 else "",
                    header=open_table[0] if open_table and goes_on and not _repeats(block, open_table[0]) else None,
                )
                open_table = (header, block.rows[-1]) if block.bottom > 0.7 * page.height else None
                continue
            open_table = None
        for bookmark, _ in placed[len(page.blocks)]:
            outline.enter(bookmark.level, bookmark.title)


def _are_alike(row: list[str], other: list[str]) -> bool:
    return len(row) == len(other) and holds_numbers(row) == holds_numbers(other)


def _repeats(table: PageBlock, header: str) -> bool:
    return _letters(header).endswith(_letters("".join(table.rows[0])) or "\0")
