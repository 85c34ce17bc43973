"""Finds the vectors that are nearest to a query's."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.models import Vectors
from openbook.store.bm25 import Ids, Scores, highest
from openbook.store.embedded.signs import Signs
from openbook.store.embedded.slabs import SLAB, Slabs
from openbook.store.embedded.vectors import quantized

SCANNED = 100_000
"""Up to so many passages in the index, all vectors are compared."""
COMPARED = 20_000
"""And in a larger one, up to so many in scope. So a narrow filter loses no recall."""
SHORTLIST = 10
"""Beyond that, one bit a dimension picks so many candidates for each that is wanted, or more if need be."""
_LONGEST_SHORTLIST = 20_000
_WATCHED = 10
_FEWEST_SIGNS = 128  # Fewer bits tell too little of a vector.


class VectorSet:
    """The vectors of one generation of the index."""

    def __init__(self, slabs: Slabs, scales: Scores, earlier: VectorSet | None) -> None:
        self._slabs, self._scales = slabs, scales
        self._latest_signs: Signs | None = earlier._latest_signs if earlier else None
        self._narrow: tuple[NDArray[np.bool_], Ids, Vectors] | None = None

    def nearest(self, vector: Vectors, wanted: int, admitted: NDArray[np.bool_], count: int) -> tuple[Ids, Scores]:
        """Some of the `count` that are admitted, with their cosines. The `wanted` best are likely among them."""
        query, [scale] = quantized(vector)
        if len(admitted) <= SCANNED or query.shape[1] < _FEWEST_SIGNS:
            ids = np.flatnonzero(admitted)
            return ids, self._all_dots(query)[ids] * self._scales[ids] * scale
        if count > max(COMPARED, SHORTLIST * wanted):
            return self._shortlisted(query, scale, SHORTLIST * wanted, admitted)
        if (narrow := self._narrow) is None or narrow[0] is not admitted:  # One filter is often used again.
            ids = np.flatnonzero(admitted)
            narrow = self._narrow = admitted, ids, self._gathered(ids).astype(np.float32)
        _, ids, rows = narrow
        return ids, _dots(query, rows) * self._scales[ids] * scale

    def _all_dots(self, query: NDArray[np.int8]) -> Scores:
        dots = np.zeros(len(self._scales), np.float32)
        for slab, rows in self._slabs.items():
            dots[slab * SLAB : slab * SLAB + len(rows)] = _dots(query, rows)
        return dots

    def _gathered(self, ids: Ids) -> NDArray[np.int8]:
        views, width = self._bytes, next(iter(self._slabs.values())).shape[1]
        slabs, rows = np.divmod(ids, SLAB)
        starts = zip(slabs.tolist(), (rows * width).tolist(), strict=True)
        return np.frombuffer(b"".join([views[slab][at : at + width] for slab, at in starts]), np.int8).reshape(
            -1, width
        )

    def _shortlisted(
        self, query: NDArray[np.int8], scale: float, size: int, admitted: NDArray[np.bool_]
    ) -> tuple[Ids, Scores]:
        likeness = self._signs.likeness(query * scale, admitted)
        while True:
            ids = highest(likeness, size)
            cosines = _dots(query, self._gathered(ids)) * self._scales[ids] * scale
            # If one of the very best only just got in, the bits say little here, and others like it were left out.
            is_safe = likeness[ids[np.argsort(cosines)[-_WATCHED:]]].min() >= np.median(likeness[ids])
            if is_safe or (size := 4 * size) > _LONGEST_SHORTLIST:
                return ids, cosines

    @cached_property
    def _signs(self) -> Signs:
        signs = self._latest_signs = Signs.of(self._slabs, self._latest_signs)
        return signs

    @cached_property
    def _bytes(self) -> dict[int, memoryview]:
        return {slab: rows.data.cast("B") for slab, rows in self._slabs.items()}


def _dots(query: NDArray[np.int8], rows: NDArray[Any]) -> Scores:
    # After a matrix product, BLAS's own threads would spin on the cores that the reranker needs next.
    return np.asarray(np.vecdot(rows.astype(np.float32, copy=False), query.astype(np.float32)))
