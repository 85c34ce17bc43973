"""Finds, among many texts, the few that may have a part in common with another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from openbook.access.phrases import Hashes, Mask, distinct, unpacked
from openbook.store.protocol import Imprint

RUN, RUN_WITHIN = 10, 13
"""So many phrases within so many are a stretch in common: twelve words in a row, or fifteen with one changed."""
SEVERAL = 8
_MOST_HOLDERS = 32  # For one phrase. A commoner one says nothing of where a text came from.
_LEAST_SHARE = 0.4  # Less than any that `Comparison` asks for, as common phrases are not counted in full.
_SCANS = 3  # Sorting a shelf costs about as much as so many scans of it.
_SLICE = 100_000  # phrases
Numbers = NDArray[np.int64]


class Holder(NamedTuple):
    imprint: Imprint
    is_former: bool

    @property
    def hashes(self) -> Hashes:
        """Sorted."""
        return unpacked(self.imprint.former if self.is_former else self.imprint.hashes)

    @property
    def is_current(self) -> bool:
        """Whether a document holds this text now."""
        return self.imprint.name is not None and not self.is_former


class _Shelf:
    """The hashes of some holders, each with its holder's number in the low half."""

    def __init__(self, texts: Sequence[bytes], first: int) -> None:
        self.first, self._scans = first, 0
        self.sizes = np.fromiter(map(len, texts), np.int64) // 4
        self._ends = np.cumsum(self.sizes)
        self._hashes = unpacked(b"".join(texts))
        self._sorted: tuple[Hashes, NDArray[np.uint32]] | None = None

    def __len__(self) -> int:
        return len(self._hashes)

    def pairs(self, hashes: Hashes) -> tuple[Numbers, int]:
        """Sorted: each holder that has one of these phrases, above its position. Also how many are too common."""
        known, numbers = self._table(hashes)
        starts = known.searchsorted(hashes)
        if not len(known) or not len(positions := (known.take(starts, mode="clip") == hashes).nonzero()[0]):
            return starts[:0], 0
        starts = starts[positions]
        counts = known.searchsorted(hashes[positions], side="right") - starts
        common = np.count_nonzero(counts > _MOST_HOLDERS)
        ends = np.minimum(counts, _MOST_HOLDERS, out=counts).cumsum()
        rows = (starts - ends + counts).repeat(counts) + np.arange(ends[-1])
        pairs = numbers[rows].astype(np.int64) << 32 | positions.repeat(counts)
        pairs.sort()
        return pairs, int(common)

    def _table(self, wanted: Hashes) -> tuple[Hashes, NDArray[np.uint32]]:
        if self._sorted:
            return self._sorted
        self._scans += 1
        if self._scans > _SCANS:
            self._sorted = _in_order(self._hashes, np.repeat(np.arange(len(self.sizes), dtype=np.uint32), self.sizes))
            return self._sorted
        sieve = np.zeros(1 << 16, bool)
        sieve[wanted.view("<u2")[::2]] = True
        rows = np.flatnonzero(sieve[self._hashes.view("<u2")[::2]])
        return _in_order(self._hashes[rows], np.searchsorted(self._ends, rows, side="right").astype(np.uint32))


def _in_order(hashes: Hashes, numbers: NDArray[np.uint32]) -> tuple[Hashes, NDArray[np.uint32]]:
    both = np.column_stack([numbers, hashes])
    both.view("<u8").sort(axis=0)
    return both[:, 1].copy(), both[:, 0].copy()


class Holders:
    """Each imprint is two: its text, and its former text."""

    def __init__(self, imprints: Iterable[Imprint]) -> None:
        self._imprints = list(imprints)
        self._shelves: list[_Shelf] = []
        self._shelved = 0

    def add(self, imprint: Imprint) -> None:
        self._imprints.append(imprint)

    def like(self, hashes: Hashes, is_clear: Mask) -> list[Holder]:
        """Those that may have a stretch, or much of either text, in common with this. Clear phrases do not count."""
        self._shelve()
        sought, found = hashes[~is_clear], []
        for shelf in self._shelves:
            for number in _likely(shelf, sought, len(hashes) - len(sought)):
                imprint, is_former = self._imprints[shelf.first + number // 2], number % 2 == 1
                found.append(Holder(imprint, is_former))
        return found

    def _shelve(self) -> None:
        """Shelves of like size are joined, so that there stay few however often imprints are added."""
        while self._shelved < len(self._imprints):
            texts = [text for each in self._imprints[self._shelved :] for text in (each.hashes, each.former)]
            shelf = _Shelf(texts, self._shelved)
            if self._shelves and len(self._shelves[-1]) <= 2 * len(shelf):
                self._shelved = self._shelves.pop().first
            else:
                self._shelves.append(shelf)
                self._shelved = len(self._imprints)


def _likely(shelf: _Shelf, sought: Hashes, clear: int) -> list[int]:
    counts, with_run, common = np.zeros(len(shelf.sizes), np.int64), set[int](), 0
    for start in range(0, len(sought), _SLICE):
        pairs, too_common = shelf.pairs(sought[start : start + _SLICE + RUN_WITHIN])
        if len(pairs):
            # Half of a run is enough here, since its common phrases may be listed under other holders only.
            later = pairs[RUN // 2 :]
            with_run.update((later[later - pairs[: -(RUN // 2)] < RUN] >> 32).tolist())
            counts += np.bincount(pairs >> 32, minlength=len(counts))
            common += too_common
    if not len(numbers := counts.nonzero()[0]):
        return []
    counts, sizes, rare = counts[numbers], shelf.sizes[numbers], len(distinct(sought)) - common
    is_much = counts >= _LEAST_SHARE * np.minimum(rare, sizes)
    may_be_much = counts + common + clear >= _LEAST_SHARE * np.minimum(rare + common + clear, sizes)
    return sorted(with_run.union(numbers[is_much | (may_be_much & (counts >= SEVERAL))].tolist()))
