"""Reads an index on PostgreSQL: one snapshot, one scope."""

import json
import socket
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.language.query import weight_of
from openbook.models import Vectors
from openbook.store import rows
from openbook.store.bm25 import bm25, by_document, highest, only_with_all, rarity
from openbook.store.postgres.database import Postgres
from openbook.store.postgres.graph import indexed_part
from openbook.store.postgres.keywords import Gathered
from openbook.store.postgres.schema import MOST_INDEXED_DIMENSIONS, POSTING, number_of, vector_text
from openbook.store.postgres.session import Session
from openbook.store.protocol import Counts, Match, Scope, SourceRecord, Stored, TermGroups
from openbook.store.sql_view import WITH_PASSAGES, Memory, SqlView

EXACT_SEARCH = 20_000
"""Up to so many passages in scope, every vector is compared. So a narrow filter loses no recall."""
_WITH_VECTORS = f"{WITH_PASSAGES} JOIN vectors ON vectors.key = passages.vector_key"
_PASSAGES_FOR_EACH_CANDIDATE = 400  # A larger graph must be searched more widely, for the same recall.
_SHORTLIST = 2  # So many times as many are scored where the graph holds only a part of each vector.
_AMONG = Postgres.is_number_among


@dataclass(frozen=True)
class Census:
    """Of one scope alone, so that a score tells nothing of the documents outside it."""

    languages: dict[str, int]
    documents: int
    terms: int
    without_vector: int

    @property
    def passages(self) -> int:
        return sum(self.languages.values())


class PostgresView(SqlView):
    _db: Session

    def __init__(self, db: Session, scope: Scope, memory: Memory) -> None:
        super().__init__(db, scope, Postgres(), rows.Codec(), memory)
        self._postings: dict[str, NDArray[Any]] = {}
        self._gathered: dict[tuple[frozenset[str], ...], Gathered] = {}

    @property
    def _census(self) -> Census:
        return self._remembered("census", self._take_census)

    def _take_census(self) -> Census:
        columns = "language, sum(passages), count(*) FILTER (WHERE terms > 0), sum(terms)"
        found = list(self._select(columns, "passages > 0", end="GROUP BY 1"))
        documents, terms = (sum(row[at] for row in found) for at in (2, 3))
        return Census({row[0]: row[1] for row in found}, documents, terms, self.count_without_vector())

    def _located(self, source: SourceRecord) -> SourceRecord:
        """Another machine may have other files at the same path, so only the one that added a folder goes by them."""
        if not source.is_local:
            return source
        path = Path(source.location)
        is_new_or_there = source.synced is None or path.exists()
        is_at_hand = is_new_or_there or (path.parent.exists() and self.document(source.location))  # A deleted file.
        return replace(source, is_elsewhere=source.host != socket.gethostname() or not is_at_hand)

    def counts(self) -> Counts:
        return Counts(self._census.passages, self._census.without_vector)

    def count_without_vector(self) -> int:
        return int(self._select("count(*)", "embedding IS NULL", tables=_WITH_VECTORS).fetchone()[0])

    def languages(self) -> Mapping[str, int]:
        return self._census.languages

    def original(self, name: str) -> str | bytes | None:
        tables = "documents JOIN originals ON originals.document = documents.id"
        row = self._select("data, is_text", "name = ?", name, tables=tables).fetchone()
        return None if not row else row[0].decode() if row[1] else row[0]

    def passages(self, ids: Sequence[int]) -> list[Stored]:
        if not self._is_unscoped and ids:
            seen = set(self._select("passages.id", f"passages.id {_AMONG}", json.dumps(ids), tables=WITH_PASSAGES))
            ids = [passage for passage in ids if (passage,) in seen]
        return self._stored(ids)

    def copies(self, ids: Sequence[int], most: int) -> dict[int, list[Stored]]:
        tables = f"{WITH_PASSAGES} JOIN passages AS own ON own.text_id = passages.text_id AND own.id != passages.id"
        columns = f"own.id, (array_agg(passages.id ORDER BY name, passages.position))[:{most:d}]"
        others = dict(list(self._select(columns, f"own.id {_AMONG}", json.dumps(ids), tables=tables, end="GROUP BY 1")))
        return {passage: self._stored(others.get(passage, [])) for passage in ids}

    def match_words(self, groups: TermGroups, k: int, *, need_all: bool = False) -> list[Match]:
        found, census = self._gather(groups), self._census
        scores = bm25(found.terms, list(map(weight_of, groups)), found.lengths, census.passages, census.terms)
        if need_all:
            only_with_all(scores, found.terms)
        wanted = k
        while True:  # Passages with the same text count once, so more may be needed.
            best = highest(scores, wanted)
            matches = self._matches(found.passages[best].tolist(), scores[best].tolist(), k)
            if len(matches) == k or len(best) < wanted:
                return matches
            wanted *= 4

    def match_documents(self, groups: TermGroups, k: int) -> dict[int, float]:
        found, census = self._gather(groups), self._census
        counted = by_document(found.terms, found.document_rows)
        scores = bm25(counted, list(map(weight_of, groups)), found.document_lengths, census.documents, census.terms)
        best = highest(scores, k)
        return dict(zip(found.documents[best].tolist(), scores[best].tolist(), strict=True))

    def match_names(self, names: Collection[str], most: int) -> dict[str, list[Match]]:
        self._fetch(names)
        bearers = {name: ids for name in names if 0 < len(ids := self._postings[name]["passage"].tolist()) <= most}
        wanted = json.dumps([passage for ids in bearers.values() for passage in ids])
        columns = "passages.id, 0::float8, text_id, passages.document, embedding IS NOT NULL"
        found = (
            self._select(columns, f"passages.id {_AMONG}", wanted, tables=_WITH_VECTORS, end="ORDER BY text_id")
            if bearers
            else ()
        )
        matches = [Match(*row) for row in found]
        return {name: [match for match in matches if match.id in ids] for name, ids in bearers.items()}

    def rarities(self, groups: TermGroups) -> list[float]:
        return [rarity(len(ids), self._census.passages) for ids, _ in self._gather(groups).terms]

    def _gather(self, groups: TermGroups) -> Gathered:
        if (key := tuple(groups)) not in self._gathered:
            self._fetch(frozenset().union(*groups))
            self._gathered[key] = Gathered(groups, self._postings)
        return self._gathered[key]

    def _fetch(self, terms: Collection[str]) -> None:
        if new := {number_of(term): term for term in terms if term not in self._postings}:
            tables = "postings" if self._is_unscoped else "postings JOIN documents ON documents.id = postings.document"
            found = self._select(
                "term, string_agg(entries, '')", "term = ANY (?::bigint[])", list(new), tables=tables, end="GROUP BY 1"
            )
            data = dict(list(found))
            self._postings |= {term: np.frombuffer(data.get(number, b""), POSTING) for number, term in new.items()}

    def match_vector(self, vector: Vectors, k: int) -> list[Match]:
        query, wanted = vector_text(vector), 2 * k
        is_exact = self._census.passages <= EXACT_SEARCH
        while True:
            near = self._scanned(query, wanted) if is_exact else self._from_graph(query, len(vector), wanted)
            matches = self._matches([row[0] for row in near], [row[1] for row in near], k)
            if len(matches) == k or (is_exact and len(near) < wanted):
                return matches
            # The graph gives up after a while where a filter drops most of what it finds.
            is_exact, wanted = is_exact or len(near) < wanted, wanted * 4

    def _scanned(self, query: str, most: int) -> list[Any]:
        tables = f"(SELECT ?::halfvec AS vector) AS query, {_WITH_VECTORS}"
        end = f"ORDER BY 2 DESC, name, position LIMIT {most:d}"
        return list(
            self._select(
                "passages.id, -(embedding <#> query.vector)", "embedding IS NOT NULL", query, tables=tables, end=end
            )
        )

    def _from_graph(self, query: str, dimensions: int, most: int) -> list[Any]:
        if is_cut := dimensions > MOST_INDEXED_DIMENSIONS:
            most = most * dimensions // MOST_INDEXED_DIMENSIONS * _SHORTLIST
        # Long vectors are stored outside of their table, so the planner takes it for cheap to sort them all.
        self._db.execute(
            "SELECT set_config('hnsw.ef_search', ?, true), set_config('hnsw.iterative_scan', 'relaxed_order', true),"
            " set_config('enable_sort', 'off', true)",
            [str(min(max(most, self._census.passages // _PASSAGES_FOR_EACH_CANDIDATE), 1000))],
        )
        is_wanted = f"(SELECT TRUE FROM {WITH_PASSAGES} WHERE vector_key = vectors.key AND {self._in_scope} LIMIT 1)"
        distance = f"{indexed_part('embedding', dimensions)} <#> {indexed_part('?', dimensions)}"
        nearest = (
            f"SELECT key, embedding, {distance} AS distance FROM vectors"
            f" WHERE {'TRUE' if self._is_unscoped else is_wanted} ORDER BY distance LIMIT {most:d}"
        )
        tables = f"{WITH_PASSAGES} JOIN ({nearest}) AS near ON near.key = passages.vector_key"
        score, values = ("-(embedding <#> ?::halfvec)", [query, query]) if is_cut else ("-distance", [query])
        near = self._select(
            f"passages.id, {score}", "distance IS NOT NULL", *values, *self._scope_values, tables=tables
        )
        self._db.execute("SET LOCAL enable_sort TO DEFAULT")
        return list(near)

    def _matches(self, ids: list[int], scores: list[float], k: int) -> list[Match]:
        """Each text once, under the first name of those that share its best score."""
        tables = (
            f"{_WITH_VECTORS} JOIN unnest(?::bigint[], ?::float8[]) AS scored (id, score) ON scored.id = passages.id"
        )
        columns = "DISTINCT ON (text_id) passages.id, score, text_id, passages.document, embedding IS NOT NULL"
        end = "ORDER BY text_id, score DESC, name, position"
        found = (
            [Match(*row) for row in self._select(columns, "TRUE", ids, scores, tables=tables, end=end)] if ids else []
        )
        return sorted(found, key=lambda match: (-match.score, match.text_id))[:k]

    def without_vector(self, most: int) -> dict[bytes, str]:
        found = self._select(
            "vector_key, text, passages.record", "embedding IS NULL", tables=_WITH_VECTORS, end=f"LIMIT {most:d}"
        )
        return {key: rows.passage_from(text, record).model_text for key, text, record in found}

    def vectors_of(self, ids: Sequence[int]) -> tuple[list[bool], Vectors]:
        where = f"embedding IS NOT NULL AND passages.id {_AMONG}"
        found = dict(
            list(self._select("passages.id, halfvec_send(embedding)", where, json.dumps(ids), tables=_WITH_VECTORS))
        )
        vectors = [np.frombuffer(found[passage], ">f2", offset=4) for passage in ids if passage in found]
        return [passage in found for passage in ids], np.array(vectors, np.float32)
