"""The arrays of one generation of the index, in memory, and the scores that are computed over them."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.models import Vectors
from openbook.store.bm25 import Ids, Occurrences, Scores, bm25, by_document
from openbook.store.embedded.slabs import ROSTER, SLAB, SlabCache
from openbook.store.embedded.vectors import quantized


@dataclass
class Snapshot:
    generation: int
    roster: NDArray[Any]
    vector_slabs: dict[int, NDArray[np.int8]] | None = None
    selections: dict[object, "Selection"] = field(default_factory=dict)

    @classmethod
    def load(cls, db: sqlite3.Connection, generation: int, cache: SlabCache) -> "Snapshot":
        slabs = cache.load(db)
        roster = np.zeros(max((slab * SLAB + len(rows) for slab, rows in slabs.items()), default=0), ROSTER)
        for slab, rows in slabs.items():
            roster[slab * SLAB : slab * SLAB + len(rows)] = rows
        return cls(generation, roster)

    @cached_property
    def documents(self) -> NDArray[np.uint32]:
        return np.ascontiguousarray(self.roster["document"])

    @cached_property
    def lengths(self) -> Scores:
        return self.roster["terms"].astype(np.float32)

    @cached_property
    def scales(self) -> Scores:
        return np.ascontiguousarray(self.roster["scale"])


class Selection:
    """The passages in one scope. Term statistics come from them alone, so a score tells nothing of the others."""

    def __init__(self, snapshot: Snapshot, documents: Sequence[int] | None) -> None:
        self._snapshot = snapshot
        self.is_everything = documents is None
        self.mask = snapshot.documents > 0 if documents is None else np.isin(snapshot.documents, documents)
        self.size = int(np.count_nonzero(self.mask))
        self.with_vector = self.mask & (snapshot.scales > 0)
        self.vectors = int(np.count_nonzero(self.with_vector))
        self._terms = int(snapshot.roster["terms"][self.mask].sum(dtype=np.int64))
        self.languages: dict[str, int] | None = None

    def admitted(self, ids: Ids, counts: NDArray[Any]) -> Occurrences:
        if self.is_everything:
            return ids, counts
        inside = self.mask[ids]
        return ids[inside], counts[inside]

    def passage_scores(self, terms: Sequence[Occurrences], weights: Sequence[float]) -> Scores:
        return bm25(terms, weights, self._snapshot.lengths, self.size, self._terms)

    def document_scores(self, terms: Sequence[Occurrences], weights: Sequence[float]) -> Scores:
        lengths, counted = self._document_lengths, by_document(terms, self._snapshot.documents)
        return bm25(counted, weights, lengths, int(np.count_nonzero(lengths)), self._terms)

    @cached_property
    def _document_lengths(self) -> Scores:
        return np.bincount(self._snapshot.documents, self._snapshot.lengths * self.mask).astype(np.float32)

    def cosines(self, vector: Vectors) -> Scores:
        """An exact scan, so no filter costs recall. Passages out of scope, or without a vector, get minus infinity."""
        import numkong

        query, [query_scale] = quantized(vector)
        dots = np.zeros(len(self.mask), np.float32)
        for slab, rows in (self._snapshot.vector_slabs or {}).items():
            here = slice(slab * SLAB, slab * SLAB + len(rows))
            if self.is_everything or self.with_vector[here].any():
                dots[here] = np.asarray(numkong.cdist(query, rows, metric="dot"))[0]
        return np.where(self.with_vector, dots * self._snapshot.scales * query_scale, np.float32(-np.inf))

    def best(self, scores: Scores, k: int, floor: float) -> list[list[int]]:
        """For each of the k best texts above the floor, the passages that share its best score."""
        wanted = k
        while True:
            cut = np.partition(scores, -wanted)[-wanted] if wanted < len(scores) else floor
            ids = np.flatnonzero(scores >= cut if cut > floor else scores > floor)
            texts = self._snapshot.roster["text"][ids]
            if cut <= floor or len(set(texts[: 20 * wanted].tolist())) >= k or len(np.unique(texts)) >= k:
                break
            wanted *= 4
        order = np.lexsort((texts, -scores[ids]))
        found: dict[int, list[int]] = {}
        for passage, text in zip(ids[order].tolist(), texts[order].tolist(), strict=True):
            if text not in found:
                if len(found) == k:
                    break
                found[text] = [passage]
            elif scores[passage] == scores[found[text][0]]:
                found[text].append(passage)
        return list(found.values())
