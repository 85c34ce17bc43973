"""Breaks a block that is too large for one passage, at the gentlest places that will do."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from openbook.language.sentences import sentence_spans
from openbook.records import Block

Count = Callable[[Sequence[str]], list[int]]
_Splitter = Callable[[str], list[tuple[int, int]]]
_MOST_EVEN_PARTS = 4


@dataclass(slots=True)
class Piece:
    block: Block
    start: int
    end: int
    tokens: int
    depth: int = 0
    """How rough the cut before it is: 0 between blocks, more for a sentence, a line, a word."""
    evens_out: bool = False
    """Whether a cut before it helps to part its block evenly."""


@dataclass(frozen=True, slots=True)
class Room:
    characters: int
    tokens: int


def _matches(pattern: str) -> _Splitter:
    compiled = re.compile(pattern)
    return lambda text: [match.span() for match in compiled.finditer(text)]


def _halves(text: str) -> list[tuple[int, int]]:
    cuts = sorted({0, len(text) // 2, *range(0, len(text), 512), len(text)})
    return list(pairwise(cuts))


_stanzas = _matches(r"(?m)^[^\S\n]*\S.*(?:\n[^\S\n]*\S.*)*")
_lines = _matches(r"(?m)^[^\S\n]*\S.*")
_word_runs = _matches(r"\S+(?:\s{1,8}\S+){0,7}")
_words = _matches(r"\S+")
_PROSE = (_stanzas, sentence_spans, _lines, _word_runs, _words)
_CODE = (_stanzas, _lines, sentence_spans, _word_runs, _words)


def pieces_of(block: Block, tokens: int | None, room: Room, count: Count) -> list[Piece]:
    """Pieces that each fit the room, and together hold all of the block but white space.

    `tokens` is None for a block that is too long to be worth counting.
    """
    if tokens is not None and tokens <= room.tokens and len(block.text) <= room.characters:
        return [Piece(block, 0, len(block.text), tokens)]
    text, splitters = block.text, _CODE if block.kind == "code" else _PROSE

    def divide(start: int, end: int, tokens: int | None, level: int, depth: int) -> Iterator[Piece]:
        # A sentence or a row may run past the usual length, as long as the embedder reads all of it.
        is_unit = block.kind in ("table", "row") or level >= 2
        fits = end - start <= room.characters * (2 if is_unit else 1) and tokens is not None and tokens <= room.tokens
        if fits or end - start == 1:
            yield Piece(block, start, end, tokens or 0, depth)
            return
        split = splitters[level] if level < len(splitters) else _halves
        spans = [(start + first, start + last) for first, last in split(text[start:end])]
        counts = count_short([text[first:last] for first, last in spans], room, count)
        for number, ((first, last), counted) in enumerate(zip(spans, counts, strict=True)):
            yield from divide(first, last, counted, level + 1, level + 1 if number else depth)

    pieces = list(divide(0, len(text), tokens, 0, 0))
    if len(pieces) > 2 and block.kind != "code":
        _mark_even_cuts(pieces, room)
    return pieces


def _mark_even_cuts(pieces: list[Piece], room: Room) -> None:
    """Two halves say more than most of a paragraph and a stub. An edit moves such cuts, so long blocks get none."""
    loads = [0, *accumulate(max((p.end - p.start + 1) / room.characters, p.tokens / room.tokens) for p in pieces)]
    for parts in range(max(2, math.ceil(loads[-1])), _MOST_EVEN_PARTS + 1):
        ideals = (loads[-1] * part / parts for part in range(1, parts))
        cuts = [min((abs(loads[at] - ideal), at) for at in range(1, len(pieces)))[1] for ideal in ideals]
        if all(loads[end] - loads[start] <= 1 for start, end in pairwise([0, *cuts, len(pieces)])):
            for at in cuts:
                pieces[at].evens_out = True
            return


def count_short(texts: Sequence[str], room: Room, count: Count) -> list[int | None]:
    longest = 2 * room.characters
    counts = iter(count([text for text in texts if len(text) <= longest]))
    return [next(counts) if len(text) <= longest else None for text in texts]
