"""Cuts a document into passages along its own structure.

The aims, in order:

1. Lose nothing: the passages hold all of the text but white space, once, in order.
2. With its context, each passage fits the embedder's window.
3. Cut only where the text is least connected, and never mix sections or pages.
4. Make passages as full as that allows.
5. An edit changes only the passages next to it, so that the others keep their vectors.

Filling passages from the top would fail the last aim, since one longer paragraph moves every later cut. So the pieces
are joined seam by seam instead: the tightest seams first, and equal ones in the order of a hash of their text.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise
from typing import Protocol

from openbook.chunking.pieces import Piece, Room, count_short, pieces_of
from openbook.records import Block, Passage, Span

_OPENERS = ("heading", "fields")
_ITEMS = ("list", "table", "row")
_SEPARATOR = " > "
_STRETCH = 500_000  # Characters that are cut at one time. It bounds the memory that an endless section takes.


class TokenCounter(Protocol):
    @property
    def window(self) -> int: ...

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...


class Chunker(Protocol):
    def chunk(self, title: str, blocks: Sequence[Block], embedder: TokenCounter) -> list[Passage]: ...


@dataclass(frozen=True)
class StructureChunker:
    most_characters: int = 1200

    def chunk(self, title: str, blocks: Sequence[Block], embedder: TokenCounter) -> list[Passage]:
        cutter = _Cutter(title, Room(self.most_characters, embedder.window), embedder)
        return [passage for stretch in _stretches(blocks) for passage in cutter.cut(stretch)]


def _stretches(blocks: Sequence[Block]) -> Iterator[Sequence[Block]]:
    start = size = 0
    for end, block in enumerate(blocks, 1):
        size += len(block.text)
        if end == len(blocks) or (size > _STRETCH and block.kind not in _OPENERS):
            yield blocks[start:end]
            start, size = end, 0


def _sections(blocks: Sequence[Block]) -> Iterator[slice]:
    """Runs of blocks under one heading, on one page. A heading with nothing under it opens the next section."""
    start = 0
    for end, (block, following) in enumerate(pairwise(blocks), 1):
        is_new_topic = following.kind == "heading" or following.headings != block.headings
        if following.part != block.part or (is_new_topic and block.kind not in _OPENERS):
            yield slice(start, end)
            start = end
    yield slice(start, len(blocks))


class _Cutter:
    def __init__(self, title: str, room: Room, embedder: TokenCounter) -> None:
        self._title, self._room, self._count = title, room, embedder.count_tokens
        self._tokens = cache(lambda text: embedder.count_tokens([text])[0] if text else 0)
        self._last_piece: Piece | None = None

    def cut(self, blocks: Sequence[Block]) -> Iterator[Passage]:
        counts = count_short([block.text for block in blocks], self._room, self._count)
        for section in _sections(blocks):
            yield from self._cut_section(blocks[section], counts[section])

    def _cut_section(self, blocks: Sequence[Block], counts: Sequence[int | None]) -> Iterator[Passage]:
        headings = blocks[-1].headings
        path = self._path(headings)
        context = _SEPARATOR.join(path)
        room = replace(self._room, tokens=self._room.tokens - self._tokens(context))
        pieces: list[Piece] = []
        opening_path = list(path)
        for block, tokens in zip(blocks, counts, strict=True):
            if block.kind == "heading" and block.text in opening_path and len(pieces) == len(path) - len(opening_path):
                # The first passage holds this heading itself, in place of the copy in its context.
                opening_path.remove(block.text)
                pieces.append(Piece(block, 0, len(block.text), 0))
                continue
            own = replace(room, tokens=room.tokens - self._tokens(self._header(block))) if block.header else room
            pieces += pieces_of(block, tokens, own, self._count)
        for group in self._joined(pieces, room):
            yield from self._passages(
                group, headings, _SEPARATOR.join(opening_path) if group[0] is pieces[0] else context
            )

    def _path(self, headings: tuple[str, ...]) -> list[str]:
        path = list(dict.fromkeys(filter(None, (self._title, *headings))))
        most = self._room.tokens // 5
        while len(path) > 2 and self._tokens(_SEPARATOR.join(path)) > most:
            del path[1]  # The title and the nearest headings say the most.
        return self._shortened(_SEPARATOR.join(path), most).split(_SEPARATOR)

    def _header(self, block: Block) -> str:
        return self._shortened(block.header, self._room.tokens // 2)

    def _shortened(self, text: str, most_tokens: int) -> str:
        text = text[: self._room.characters // 2]
        while self._tokens(text) > most_tokens:
            text = text[: len(text) * 4 // 5].rstrip()
        return text

    def _joined(self, pieces: list[Piece], room: Room) -> Iterator[list[Piece]]:
        characters = [0, *accumulate(piece.end - piece.start + 1 for piece in pieces)]
        tokens = [0, *accumulate(piece.tokens for piece in pieces)]
        # For each group so far: where it ends, by its first piece; and where it starts, by its last.
        last_of, first_of = list(range(len(pieces))), list(range(len(pieces)))
        for seam in sorted(range(1, len(pieces)), key=lambda at: _seam_order(pieces[at - 1], pieces[at])):
            first, last = first_of[seam - 1], last_of[seam]
            header = self._repeated_header(pieces[first])
            most_characters = room.characters * (2 if pieces[seam - 1].block.kind in _OPENERS else 1)
            if (
                characters[last + 1] - characters[first] + len(header) <= most_characters
                and tokens[last + 1] - tokens[first] + self._tokens(header) <= room.tokens
            ):
                last_of[first], first_of[last] = last, first
        first = 0
        while first < len(pieces):
            yield pieces[first : last_of[first] + 1]
            first = last_of[first] + 1

    def _repeated_header(self, first: Piece) -> str:
        return self._header(first.block) if first.block.header else ""

    def _passages(self, group: list[Piece], headings: tuple[str, ...], context: str) -> Iterator[Passage]:
        header = self._repeated_header(group[0])
        text, spans = _assembled(group, header)
        before, block = self._last_piece, group[0].block
        continues = before is not None and before.block.headings == block.headings and _tightness(before, group[0]) > 1
        passage = Passage(text, headings, block.part, block.page, spans, context, spans[0].start, continues)
        # Counts add up across white space, but not across a cut inside a word, nor with every tokenizer.
        estimate = sum(piece.tokens or self._tokens(piece.block.text[piece.start : piece.end]) for piece in group)
        estimate += self._tokens(header) + self._tokens(context)
        is_doubtful = estimate > self._room.tokens - len(group) or any(piece.depth > 1 for piece in group)
        if is_doubtful and len(group) > 1 and self._count([passage.model_text])[0] > self._room.tokens:
            middle = len(group) // 2
            yield from self._passages(group[:middle], headings, context)
            yield from self._passages(group[middle:], headings, context)
        else:
            self._last_piece = group[-1]
            yield passage


def _tightness(left: Piece, right: Piece) -> int:
    """How much it would hurt to cut between two pieces."""
    before, after = left.block, right.block
    if before is after:
        return 4 if right.evens_out else 5 + right.depth
    if before.kind in _OPENERS or (after.header and not before.header):
        return 20
    if before.text.endswith(":") or (after.kind == "code" and before.kind == "paragraph"):
        return 3
    return 2 if before.kind == after.kind and after.kind in (*_ITEMS, "code") else 1


def _seam_order(left: Piece, right: Piece) -> tuple[int, int]:
    opening = right.block.text[right.start : min(right.end, right.start + 200)]
    return -_tightness(left, right), zlib.crc32(opening.encode())


def _assembled(group: list[Piece], header: str) -> tuple[str, tuple[Span, ...]]:
    text, spans, first = header, list[Span](), group[0]
    for piece, following in zip(group, [*group[1:], None], strict=True):
        if following and following.block is piece.block:
            continue
        block = piece.block
        if text:
            text += "\n" if _follows_directly(block, spans[-1] if spans else None) else "\n\n"
        start = len(text)
        text += block.text[first.start : piece.end]
        spans.append(Span(block.kind, start, len(text), _lines(block, first.start, piece.end)))
        first = following or first
    return text, tuple(spans)


def _follows_directly(block: Block, before: Span | None) -> bool:
    if not before or before.kind != block.kind:
        return not before and block.kind in _ITEMS  # Under its table's header.
    return block.kind in _ITEMS or bool(block.lines and before.lines and block.lines[0] == before.lines[1] + 1)


def _lines(block: Block, start: int, end: int) -> tuple[int, int] | None:
    lines = block.lines
    if not lines or end - start == len(block.text) or lines[0] == lines[1]:
        return lines
    if block.text.count("\n") != lines[1] - lines[0]:
        return lines
    first = lines[0] + block.text.count("\n", 0, start)
    return first, first + block.text.count("\n", start, end)
