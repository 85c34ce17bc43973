"""Finds the vectors that are nearest to a query's."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from openbook.models import Vectors
from openbook.settings import usable_cores
from openbook.store.bm25 import Ids, Scores, highest
from openbook.store.embedded.slabs import SLAB
from openbook.store.embedded.vectors import quantized

SCANNED = 100_000
"""Up to so many passages in the index, all vectors are compared."""
COMPARED = 20_000
"""And in a larger one, up to so many in scope. So a narrow filter loses no recall."""
SHORTLIST = 10
"""Beyond that, one bit a dimension picks so many candidates for each that is wanted."""
_FEWEST_SIGNS = 128  # Fewer bits tell too little of a vector.
Slabs = dict[int, NDArray[np.int8]]


class SignCache:
    """The bits of each slab that this process has read: whether each dimension is above the usual."""

    def __init__(self) -> None:
        self._centre: NDArray[np.int8] | None = None
        self._known: dict[int, tuple[NDArray[np.int8], NDArray[np.uint8]]] = {}

    def load(self, slabs: Slabs) -> tuple[NDArray[np.int8], NDArray[np.uint8]]:
        centre, known = self._centre, self._known
        if (
            centre is None
            or sum(slab in known and known[slab][0] is rows for slab, rows in slabs.items()) < len(slabs) / 2
        ):
            # Some embedders put all their vectors in one narrow cone, where plain signs would all be alike.
            sample = np.concatenate([rows[:: max(len(slabs) // 8, 1)] for rows in slabs.values()])
            centre, known = np.rint(sample[sample.any(axis=1)].mean(axis=0)).astype(np.int8), {}
        current = {
            slab: known[slab]
            if slab in known and known[slab][0] is rows
            else (rows, np.packbits(rows > centre, axis=1))
            for slab, rows in slabs.items()
        }
        self._centre, self._known = centre, current
        signs = np.zeros(((max(slabs) + 1) * SLAB, -(-len(centre) // 8)), np.uint8)
        for slab, (_, bits) in current.items():
            signs[slab * SLAB : slab * SLAB + len(bits)] = bits
        return centre, signs


class VectorSet:
    """The vectors of one generation of the index."""

    def __init__(self, slabs: Slabs, scales: Scores, cache: SignCache) -> None:
        self._slabs, self._scales, self._cache = slabs, scales, cache
        self._narrow: tuple[NDArray[np.bool_], Ids, NDArray[np.int8]] | None = None

    def nearest(self, vector: Vectors, wanted: int, admitted: NDArray[np.bool_], count: int) -> tuple[Ids, Scores]:
        """Some of the `count` that are admitted, with their cosines. The `wanted` best are likely among them."""
        query, [scale] = quantized(vector)
        if len(admitted) <= SCANNED or query.shape[1] < _FEWEST_SIGNS:
            ids = np.flatnonzero(admitted)
            return ids, self._all_dots(query)[ids] * self._scales[ids] * scale
        if count > max(COMPARED, SHORTLIST * wanted):
            rows = self._gathered(ids := self._shortlist(query, SHORTLIST * wanted, admitted))
        else:
            if (narrow := self._narrow) is None or narrow[0] is not admitted:  # One filter is often used again.
                narrow = self._narrow = admitted, (ids := np.flatnonzero(admitted)), self._gathered(ids)
            _, ids, rows = narrow
        return ids, np.asarray(numkong.cdist(query, rows, metric="dot"), np.float32).ravel() * self._scales[ids] * scale

    def _all_dots(self, query: NDArray[np.int8]) -> Scores:
        dots = np.zeros(len(self._scales), np.float32)
        for slab, rows in self._slabs.items():
            dots[slab * SLAB : slab * SLAB + len(rows)] = np.asarray(numkong.cdist(query, rows, metric="dot"))[0]
        return dots

    def _gathered(self, ids: Ids) -> NDArray[np.int8]:
        views, width = self._bytes, next(iter(self._slabs.values())).shape[1]
        slabs, rows = np.divmod(ids, SLAB)
        starts = zip(slabs.tolist(), (rows * width).tolist(), strict=True)
        return np.frombuffer(b"".join([views[slab][at : at + width] for slab, at in starts]), np.int8).reshape(
            -1, width
        )

    def _shortlist(self, query: NDArray[np.int8], size: int, admitted: NDArray[np.bool_]) -> Ids:
        centre, parts = self._signs
        opposite = ~np.packbits(query > centre, axis=1)  # To differ from it is to agree with the query.
        likeness = np.zeros(len(admitted), np.uint16)

        def compare(part: tuple[slice, Any]) -> None:
            rows, own = part[0], likeness[part[0]]
            own[:] = np.asarray(numkong.hammings_packed(opposite, part[1]))[0, : len(own)]
            own *= admitted[rows]

        with ThreadPoolExecutor(len(parts)) as threads:
            others = threads.map(compare, parts[1:])
            compare(parts[0])
            list(others)
        return highest(likeness, size)

    @cached_property
    def _signs(self) -> tuple[NDArray[np.int8], list[tuple[slice, Any]]]:
        """A part for each core."""
        centre, signs = self._cache.load(self._slabs)
        cores = min(usable_cores(), 4)
        parts = (slice(len(signs) * at // cores, len(signs) * (at + 1) // cores) for at in range(cores))
        return centre, [(part, numkong.hammings_pack(signs[part], dtype="uint1")) for part in parts]

    @cached_property
    def _bytes(self) -> dict[int, memoryview]:
        return {slab: rows.data.cast("B") for slab, rows in self._slabs.items()}
