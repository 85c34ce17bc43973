"""Finds, among many texts, the few that may have a part in common with another."""

from collections.abc import Iterator, Sequence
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
    packed: bytes
    """Its hashes, sorted."""
    is_current: bool
    """Whether the document holds this text now."""

    @property
    def hashes(self) -> Hashes:
        return unpacked(self.packed)


class _Shelf:
    """The hashes of some holders, each with its holder's number in the low half."""

    def __init__(self, holders: Sequence[Holder], first: int) -> None:
        self.first, self._scans = first, 0
        self.sizes = np.array([len(holder.packed) // 4 for holder in holders])
        self._ends = np.cumsum(self.sizes)
        self._hashes = unpacked(b"".join(holder.packed for holder in holders))
        self._sorted: tuple[Hashes, NDArray[np.uint32]] | None = None

    def __len__(self) -> int:
        return len(self._hashes)

    def pairs(self, hashes: Hashes) -> tuple[Numbers, Numbers, Mask]:
        """Each holder and position that have a phrase in common, and the positions with too many holders."""
        known, numbers = self._table(hashes)
        starts = np.searchsorted(known, hashes)
        positions = np.flatnonzero(known.take(starts, mode="clip") == hashes) if len(known) else starts[:0]
        starts = starts[positions]
        counts = np.searchsorted(known, hashes[positions], side="right") - starts
        is_common = np.zeros(len(hashes), bool)
        is_common[positions[counts > _MOST_HOLDERS]] = True
        counts = np.minimum(counts, _MOST_HOLDERS)
        rows = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return numbers[rows].astype(np.int64), np.repeat(positions, counts), is_common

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
    def __init__(self) -> None:
        self._holders: list[Holder] = []
        self._shelves: list[_Shelf] = []
        self._shelved = 0

    def add(self, imprint: Imprint) -> None:
        for packed, is_current in ((imprint.hashes, imprint.name is not None), (imprint.former, False)):
            if packed:
                self._holders.append(Holder(imprint, packed, is_current))

    def like(self, hashes: Hashes, is_clear: Mask) -> list[Holder]:
        """Those that may have a stretch, or much of either text, in common with this. Clear phrases do not count."""
        self._shelve()
        found = (shelf.first + number for shelf in self._shelves for number in _likely(shelf, hashes, is_clear))
        return [self._holders[number] for number in found]

    def _shelve(self) -> None:
        """Shelves of like size are joined, so that there stay few however often holders are added."""
        if (first := self._shelved) < len(self._holders):
            size = sum(len(holder.packed) // 4 for holder in self._holders[first:])
            while self._shelves and len(self._shelves[-1]) <= 2 * size:
                size, first = size + len(self._shelves[-1]), self._shelves.pop().first
            self._shelves.append(_Shelf(self._holders[first:], first))
            self._shelved = len(self._holders)


def _likely(shelf: _Shelf, hashes: Hashes, is_clear: Mask) -> Iterator[int]:
    sought = hashes[~is_clear]
    numbers, counts, with_run, common = [], [], set[int](), 0
    for start in range(0, len(sought), _SLICE):
        holders, positions, is_common = shelf.pairs(sought[start : start + _SLICE + RUN_WITHIN])
        if not len(holders):
            continue
        common += int(is_common.sum())
        keys = np.sort(holders << 32 | positions)
        # Half of a run is enough here, since its common phrases may be listed under other holders only.
        with_run.update((keys[RUN // 2 :][keys[RUN // 2 :] - keys[: -(RUN // 2)] < RUN_WITHIN - 3] >> 32).tolist())
        own, count = np.unique(holders, return_counts=True)
        numbers.append(own)
        counts.append(count)
    if not numbers:
        return
    own, count = numbers[0], counts[0]
    if len(numbers) > 1:
        totals = np.bincount(np.concatenate(numbers), np.concatenate(counts)).astype(np.int64)
        count = totals[own := np.flatnonzero(totals)]
    size, unsought = len(distinct(sought)), common + int(is_clear.sum())
    is_much = count >= _LEAST_SHARE * np.minimum(max(size - common, 1), shelf.sizes[own])
    may_be_much = count + unsought >= _LEAST_SHARE * np.minimum(size + unsought - common, shelf.sizes[own])
    yield from sorted(with_run.union(own[is_much | (may_be_much & (count >= SEVERAL))].tolist()))
