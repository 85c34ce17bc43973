"""One bit for each dimension of each vector: whether it is above the usual. It picks a large index's shortlist."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from openbook.settings import usable_cores
from openbook.store.embedded.slabs import SLAB, Slabs

_MOST_THREADS = 4
_SLABS_IN_BLOCK = 64  # So many bits stay in the processor's cache from one step to the next.
_BLOCK = _SLABS_IN_BLOCK * SLAB


@dataclass(frozen=True)
class Signs:
    slabs: Mapping[int, NDArray[Any]]
    """Those that it was made from, for as long as anything else needs them."""
    centre: NDArray[np.int8]
    length: float
    """Of a usual row."""
    blocks: dict[int, NDArray[np.uint64]]
    """Each has a row for every 64 dimensions, and a column for each of its passages."""

    @classmethod
    def of(cls, slabs: Slabs, earlier: Signs | None) -> Signs:
        """It shares the blocks that have not changed with the earlier one."""
        changed = [slab for slab, rows in slabs.items() if not earlier or earlier.slabs.get(slab) is not rows]
        if not earlier or len(changed) > len(slabs) / 2:
            earlier, changed = cls({}, *_usual(slabs), {}), list(slabs)
        centre, blocks = earlier.centre, dict(earlier.blocks)
        for number in {slab // _SLABS_IN_BLOCK for slab in changed}:
            shape = -(-len(centre) // 64), _BLOCK
            blocks[number] = blocks[number].copy() if number in blocks else np.zeros(shape, np.uint64)
        for slab in changed:
            number, start = divmod(slab * SLAB, _BLOCK)
            blocks[number][:, start : start + len(slabs[slab])] = _packed(slabs[slab] > centre).T
        return cls(WeakValueDictionary(slabs), centre, earlier.length, blocks)

    def likeness(self, query: NDArray[Any], admitted: NDArray[np.bool_]) -> NDArray[np.uint16]:
        """For each passage id, how many of its bits are those of this unit vector. Zero if it is not admitted."""
        opposite = ~_packed(query * self.length > self.centre).T  # To differ from it is to agree with the query.
        found, waiting = np.zeros(len(admitted), np.uint16), iter(self.blocks.items())

        def compare() -> None:
            for number, block in waiting:
                own = found[ids := slice(number * _BLOCK, (number + 1) * _BLOCK)]
                np.bitwise_count(block[:, : len(own)] ^ opposite).sum(axis=0, dtype=np.uint16, out=own)
                own *= admitted[ids]

        helpers = [_helpers(os.getpid()).submit(compare) for _ in range(min(usable_cores(), _MOST_THREADS) - 1)]
        compare()
        for helper in helpers:
            if not helper.cancel():  # One that another search has kept busy has nothing left to do.
                helper.result()
        return found


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_THREADS - 1, thread_name_prefix="openbook-signs")


def _usual(slabs: Slabs) -> tuple[NDArray[np.int8], float]:
    """Some embedders put all their vectors in one narrow cone, where plain signs would all be alike."""
    sample = np.concatenate([rows[:: max(len(slabs) // 8, 1)] for rows in slabs.values()])
    sample = sample[sample.any(axis=1)].astype(np.float32)
    return np.rint(sample.mean(axis=0)).astype(np.int8), float(np.linalg.norm(sample, axis=1).mean())


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.zeros((len(bits), 8 * -(-bits.shape[1] // 64)), np.uint8)
    packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return packed.view(np.uint64)
