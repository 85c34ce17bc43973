"""The arrays of one generation of the index, in memory, and the scores that are computed over them."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.store.bm25 import Ids, Occurrences, Scores, bm25, by_document
from openbook.store.embedded.nearest import VectorSet
from openbook.store.embedded.postings import read_postings
from openbook.store.embedded.slabs import ROSTER, SLAB, SlabCache

_COMMON, _MOST_KEPT = 5000, 10_000_000  # occurrences


@dataclass
class Snapshot:
    generation: int
    roster: NDArray[Any]
    vectors: VectorSet | None = None
    selections: dict[object, Selection] = field(default_factory=dict)
    _common: dict[str, Occurrences] = field(default_factory=dict)

    @classmethod
    def load(cls, db: sqlite3.Connection, generation: int, cache: SlabCache) -> Snapshot:
        slabs = cache.load(db)
        roster = np.zeros(max((slab * SLAB + len(rows) for slab, rows in slabs.items()), default=0), ROSTER)
        for slab, rows in slabs.items():
            roster[slab * SLAB : slab * SLAB + len(rows)] = rows
        return cls(generation, roster)

    def postings(self, db: sqlite3.Connection, terms: Collection[str]) -> dict[str, Occurrences]:
        """Those of common terms are kept: they take the longest to read, and are the likeliest to be asked again."""
        kept = self._common
        found = read_postings(db, [term for term in terms if term not in kept], len(self.roster))
        if common := {term: each for term, each in found.items() if len(each[0]) >= _COMMON}:
            has_room = sum(len(ids) for ids, _ in kept.values()) < _MOST_KEPT
            self._common = kept | common if has_room else common
        return found | {term: kept[term] for term in terms if term in kept}

    @cached_property
    def documents(self) -> NDArray[np.uint32]:
        return np.ascontiguousarray(self.roster["document"])

    @cached_property
    def lengths(self) -> Scores:
        return self.roster["terms"].astype(np.float32)

    @cached_property
    def texts(self) -> NDArray[np.int64]:
        return np.ascontiguousarray(self.roster["text"])

    @cached_property
    def repeated_texts(self) -> set[int]:
        ordered = np.sort(self.texts)
        return set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())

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

    def admitted(self, ids: Ids, counts: NDArray[Any]) -> Occurrences:
        if self.is_everything:
            return ids, counts
        inside = np.flatnonzero(self.mask.take(ids))
        return ids.take(inside), counts.take(inside)

    def passage_scores(self, terms: Sequence[Occurrences], weights: Sequence[float]) -> Scores:
        return bm25(terms, weights, self._snapshot.lengths, self.size, self._terms)

    def document_scores(self, terms: Sequence[Occurrences], weights: Sequence[float]) -> Scores:
        lengths, counted = self._document_lengths, by_document(terms, self._snapshot.documents)
        return bm25(counted, weights, lengths, int(np.count_nonzero(lengths)), self._terms)

    @cached_property
    def _document_lengths(self) -> Scores:
        return np.bincount(self._snapshot.documents, self._snapshot.lengths * self.mask).astype(np.float32)

    def best(self, ids: Ids, scores: Scores, k: int) -> list[tuple[list[int], float]]:
        """For each of the k best texts among these passages: those that share its best score, and that score."""
        texts = self._snapshot.texts[ids]
        order = np.lexsort((texts, -scores))
        found: dict[int, tuple[list[int], float]] = {}
        for passage, text, score in zip(
            ids[order].tolist(), texts[order].tolist(), scores[order].tolist(), strict=True
        ):
            if text not in found:
                if len(found) == k:
                    break
                found[text] = [passage], score
            elif score == found[text][1]:
                found[text][0].append(passage)
        return list(found.values())
