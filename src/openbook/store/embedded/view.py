"""Reads the embedded index: one transaction, one scope."""

import json
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from openbook.errors import DamagedError
from openbook.language.query import weight_of
from openbook.models import Vectors
from openbook.store import rows
from openbook.store.bm25 import Ids, Occurrences, Scores, highest, only_with_all, rarity
from openbook.store.embedded.caches import Caches
from openbook.store.embedded.dialect import Sqlite
from openbook.store.embedded.slabs import SlabEditor
from openbook.store.embedded.snapshot import Selection, Snapshot
from openbook.store.protocol import Counts, Match, Scope, Stored, TermGroups
from openbook.store.rows import get_meta
from openbook.store.sql_view import WITH_PASSAGES, SqlView

_WAITING = "without_vector CROSS JOIN passages USING (id) CROSS JOIN documents ON documents.id = passages.document"
_MOST_SELECTIONS = 32


class EmbeddedView(SqlView):
    _db: sqlite3.Connection

    def __init__(self, db: sqlite3.Connection, scope: Scope, codec: rows.Codec, caches: Caches) -> None:
        super().__init__(db, scope, Sqlite(), codec, caches.memory)
        self._caches = caches
        self._occurrences: dict[frozenset[str], Occurrences] = {}

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self._caches.snapshot(self._db)

    @cached_property
    def _selection(self) -> Selection:
        known = self._snapshot.selections
        if (selection := known.get(self._scope)) is None:
            documents = None if self._is_unscoped else [number for (number,) in self._select("documents.id")]
            if len(known) >= _MOST_SELECTIONS:
                known.clear()
            selection = known[self._scope] = Selection(self._snapshot, documents)
        return selection

    def counts(self) -> Counts:
        return Counts(self._selection.size, self._selection.size - self._selection.vectors)

    def count_without_vector(self) -> int:
        found = self._select("count(*)", tables="without_vector" if self._is_unscoped else _WAITING)
        return int(found.fetchone()[0])

    def languages(self) -> Mapping[str, int]:
        return self._remembered(
            "languages", lambda: dict(self._select("language, sum(passages)", "passages", end="GROUP BY 1"))
        )

    def original(self, name: str) -> str | bytes | None:
        tables = "documents JOIN originals ON originals.document = documents.id"
        row = self._select("text", "name = ?", self._codec.pack(name), tables=tables).fetchone()
        return row[0] if row else None

    def passages(self, ids: Sequence[int]) -> list[Stored]:
        return self._stored([passage for passage in ids if self._selection.mask[passage]])

    def copies(self, ids: Sequence[int], most: int) -> dict[int, list[Stored]]:
        texts, others = self._snapshot.texts, dict[int, list[int]]()
        for passage in ids:
            is_repeated = texts[passage] in self._snapshot.repeated_texts
            alike = np.flatnonzero((texts == texts[passage]) & self._selection.mask).tolist() if is_repeated else []
            others[passage] = [other for other in alike if other != passage]
        return {passage: self._stored(self._by_name(found, most)) if found else [] for passage, found in others.items()}

    def _by_name(self, ids: list[int], most: int) -> list[int]:
        among = f"passages.id {Sqlite.is_number_among}"
        statement = f"SELECT passages.id FROM {WITH_PASSAGES} WHERE {among} ORDER BY name, position LIMIT ?"
        return [passage for (passage,) in self._db.execute(statement, (json.dumps(ids), most))]

    def match_words(self, groups: TermGroups, k: int, *, need_all: bool = False) -> list[Match]:
        terms = self._terms(groups)
        scores = self._selection.passage_scores(terms, list(map(weight_of, groups)))
        if need_all:
            only_with_all(scores, terms)
        return self._matches(lambda wanted: (ids := highest(scores, wanted), scores[ids]), k)

    def match_documents(self, groups: TermGroups, k: int) -> dict[int, float]:
        scores = self._selection.document_scores(self._terms(groups), list(map(weight_of, groups)))
        best = highest(scores, k)
        return dict(zip(best.tolist(), scores[best].tolist(), strict=True))

    def match_names(self, names: Collection[str], most: int) -> dict[str, list[Match]]:
        found = {}
        for name, occurrences in self._snapshot.postings(self._db, names).items():
            ids, _ = self._selection.admitted(*occurrences)
            if 0 < len(ids) <= most:
                found[name] = sorted(self._as_matches(ids.tolist(), [0.0] * len(ids)), key=lambda match: match.text_id)
        return found

    def rarities(self, groups: TermGroups) -> list[float]:
        return [rarity(len(ids), self._selection.size) for ids, _ in self._terms(groups)]

    def _terms(self, groups: TermGroups) -> list[Occurrences]:
        if new := [group for group in groups if group not in self._occurrences]:
            postings = self._snapshot.postings(self._db, frozenset().union(*new))
            for group in new:
                found = [postings[term] for term in sorted(group) if term in postings]
                if len(found) != 1:  # The stems of one word count as one term.
                    sums = np.zeros(len(self._snapshot.roster) if found else 0, np.uint32)
                    for ids, counts in found:
                        sums[ids] += counts
                    found = [(ids := np.flatnonzero(sums), sums[ids])]
                if found[0][0].max(initial=-1) >= len(self._snapshot.roster):
                    raise DamagedError("The keyword index is damaged.")
                self._occurrences[group] = self._selection.admitted(*found[0])
        return [self._occurrences[group] for group in groups]

    def match_vector(self, vector: Vectors, k: int) -> list[Match]:
        snapshot, selection = self._snapshot, self._selection
        if not selection.vectors:
            return []
        vectors = self._caches.vectors(self._db, snapshot)

        def nearest(wanted: int) -> tuple[Ids, Scores]:
            ids, cosines = vectors.nearest(vector, wanted, selection.with_vector, selection.vectors)
            best = highest(cosines + 2, wanted)
            return ids[best], cosines[best]

        return self._matches(nearest, k)

    def _matches(self, candidates: Callable[[int], tuple[Ids, Scores]], k: int) -> list[Match]:
        wanted = k + k // 4
        while True:  # Passages with the same text count once, so more may be needed.
            ids, scores = candidates(wanted)
            if len(best := self._selection.best(ids, scores, k)) == k or len(ids) < wanted:
                break
            wanted = 4 * max(wanted, len(ids))
        chosen = [alike[0] if len(alike) == 1 else self._by_name(alike, 1)[0] for alike, _ in best]
        return self._as_matches(chosen, [score for _, score in best])

    def _as_matches(self, ids: list[int], scores: list[float]) -> list[Match]:
        if not self._selection.mask[ids].all():
            raise DamagedError("The search index is damaged.")
        found = zip(ids, scores, self._snapshot.roster[ids].tolist(), strict=True)
        return [
            Match(passage, score, text, document, scale > 0) for passage, score, (document, _, text, scale) in found
        ]

    def without_vector(self, most: int) -> dict[bytes, str]:
        found = self._select("vector_key, text, passages.record", tables=_WAITING, end=f"LIMIT {most:d}")
        return {key: rows.passage_from(text, record).model_text for key, text, record in found}

    def vectors_of(self, ids: Sequence[int]) -> tuple[list[bool], Vectors]:
        if not (dimensions := get_meta(self._db, "dimensions")):
            return [False] * len(ids), np.zeros((0, 0), np.float32)
        scales = self._snapshot.roster["scale"][list(ids)]
        vectors = SlabEditor(self._db, 0, dimensions).read(ids) * scales[:, None]
        return (scales > 0).tolist(), vectors[scales > 0]
