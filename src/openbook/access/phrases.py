"""A text as the hashes of its phrases: each three words in a row, or a whole line if it has fewer.

No phrase spans two lines, so a table whose rows are sorted anew has the same ones. Case, punctuation and markup do not
count, so neither does the file's format. The hashes are stored, so a change here needs a migration.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import batched
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from openbook.language.terms import UNSPACED, fold
from openbook.records import Passage

Hashes = NDArray[np.uint32]
Mask = NDArray[np.bool_]
NO_HASHES: Hashes = np.zeros(0, "<u4")

_PLAIN = bytes(
    byte if byte > 127 or byte == 10 else ord(chr(byte).lower()) if chr(byte).isalnum() else 32 for byte in range(256)
)
# A spreadsheet saves 52000 as 52,000.00, 52.000 or 52 000.
_NUMBER_FORMAT = re.compile(r"(\d)(?:[,.' ](?=\d{3}(?!\d))|[,.]00(?!\d))")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_SIGN = re.compile(r"[^\w\x00-\x7f]+")
_LETTER_AS_WORD = re.compile(f"[{UNSPACED}]")
_GAP = crc32(b"|")
_FIRST, _SECOND = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)
_PASSAGES_AT_ONCE = 1000
_SHOWN = 120  # characters


class Phrases:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        parts = [_hashed(_joined(batch))[0] for batch in batched(passages, _PASSAGES_AT_ONCE, strict=False)]
        self.in_order: Hashes = parts[0] if len(parts) == 1 else np.concatenate([NO_HASHES, *parts])
        self._sizes = [len(part) for part in parts]
        self._lines: dict[int, tuple[list[str], NDArray[np.int64]]] = {}
        """Of the batch that was last looked into: its lines, and the line of each phrase."""

    @cached_property
    def distinct(self) -> Hashes:
        """Sorted."""
        return distinct(self.in_order)

    def text_from(self, position: int) -> str:
        """Some words that start about at this phrase."""
        batch = int(np.searchsorted(np.cumsum(self._sizes), position, side="right"))
        if batch not in self._lines:
            text = _joined(self._passages[batch * _PASSAGES_AT_ONCE :][:_PASSAGES_AT_ONCE])
            _, is_start, is_gap = _hashed(text)
            self._lines = {batch: (text.split("\n"), (np.cumsum(is_gap) // 2 - 1)[2:-2][is_start])}
        (lines, numbers), position = self._lines[batch], position - sum(self._sizes[:batch])
        first, stop = np.searchsorted(numbers, [line := numbers[position], line + 1])
        start = len(lines[line]) * (position - first) // (stop - first + 2)
        return "\n".join(lines[line : line + _SHOWN])[start : start + _SHOWN]


def _joined(passages: Sequence[Passage]) -> str:
    return "\n".join(passage.text for passage in passages)


def _hashed(text: str) -> tuple[Hashes, Mask, Mask]:
    """Also which words start a phrase, and which are the two gaps that stand between lines."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _plain(found[0]), text)
    words = (
        f"\n{_NUMBER_FORMAT.sub(r'\1', text)}\n".encode(errors="replace")
        .translate(_PLAIN)
        .replace(b"\n", b" | | ")
        .split()
    )
    each = np.fromiter(map(crc32, words), "<u4", len(words))
    is_gap = each == _GAP
    is_start = ~is_gap[2:-2] & (is_gap[1:-3] | ~is_gap[4:] & ~is_gap[3:-1])
    return (each[2:-2] * _FIRST + each[3:-1] * _SECOND + each[4:])[is_start], is_start, is_gap


@lru_cache(10_000)
def _plain(letters: str) -> str:
    return _LETTER_AS_WORD.sub(r" \g<0> ", _SIGN.sub(" ", fold(letters).casefold()))


def distinct(*parts: Hashes) -> Hashes:
    ordered = np.sort(parts[0] if len(parts) == 1 else np.concatenate(parts))
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def among(hashes: Hashes, ordered: Hashes) -> Mask:
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    found: Mask = ordered.take(np.searchsorted(ordered, hashes), mode="clip") == hashes
    return found


def unpacked(stored: bytes | None) -> Hashes:
    return np.frombuffer(stored or b"", "<u4")
