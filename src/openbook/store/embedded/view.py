"""Reads the embedded index: one transaction, one scope."""

import json
import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from openbook.errors import DamagedError
from openbook.language.query import weight_of
from openbook.models import Vectors
from openbook.records import Rule
from openbook.store.embedded import rows
from openbook.store.embedded.database import get_meta
from openbook.store.embedded.postings import read_postings
from openbook.store.embedded.scoping import scope_clause
from openbook.store.embedded.slabs import SlabCache
from openbook.store.embedded.snapshot import Occurrences, Scores, Selection, Snapshot, rarity
from openbook.store.protocol import (
    Counts,
    EmbedderRecord,
    Known,
    Locks,
    Match,
    Scope,
    SourceRecord,
    Stored,
    StoredDocument,
    TermGroups,
)

_IN_LIST = "IN (SELECT value FROM json_each(?))"
_WITH_PASSAGES = "passages JOIN documents ON documents.id = passages.document"
_WAITING = "without_vector CROSS JOIN passages USING (id) CROSS JOIN documents ON documents.id = passages.document"
_MOST_SELECTIONS = 32


class EmbeddedView:
    def __init__(
        self,
        db: sqlite3.Connection,
        scope: Scope,
        home: rows.Home,
        snapshot: Callable[[sqlite3.Connection], Snapshot],
        vector_cache: SlabCache,
    ) -> None:
        self._db, self._scope, self._home = db, scope, home
        self._load_snapshot, self._vector_cache = snapshot, vector_cache
        self._in_scope, self._scope_values = scope_clause(db, scope, home)
        self._documents: dict[int, StoredDocument] = {}
        self._occurrences: dict[frozenset[str], Occurrences] = {}

    def _select(
        self, columns: str, where: str = "1", *values: Any, tables: str = "documents", end: str = ""
    ) -> sqlite3.Cursor:
        """Every statement about documents or passages is made here, so none can forget the scope."""
        statement = f"SELECT {columns} FROM {tables} WHERE {where} AND {self._in_scope} {end}"
        return self._db.execute(statement, (*values, *self._scope_values))

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self._load_snapshot(self._db)

    @cached_property
    def _selection(self) -> Selection:
        known = self._snapshot.selections
        if (selection := known.get(self._scope)) is None:
            documents = None if self._in_scope == "1" else [number for (number,) in self._select("documents.id")]
            if len(known) >= _MOST_SELECTIONS:
                known.clear()
            selection = known[self._scope] = Selection(self._snapshot, documents)
        return selection

    def embedder(self) -> EmbedderRecord | None:
        name = get_meta(self._db, "embedder")
        return EmbedderRecord(name, get_meta(self._db, "embedder_identity")) if name else None

    def counts(self) -> Counts:
        return Counts(self._selection.size, self._selection.size - self._selection.vectors)

    def count_without_vector(self) -> int:
        found = self._select("count(*)", tables="without_vector" if self._in_scope == "1" else _WAITING)
        return int(found.fetchone()[0])

    def languages(self) -> Mapping[str, int]:
        if self._selection.languages is None:
            self._selection.languages = dict(self._select("language, sum(passages)", "passages", end="GROUP BY 1"))
        return self._selection.languages

    def metadata_keys(self) -> list[str]:
        keys, last = [], ""
        # One probe a key, where DISTINCT would read every fact of every document.
        while last := self._db.execute("SELECT min(key) FROM facts WHERE key > ?", (last,)).fetchone()[0]:
            tables = "facts JOIN documents ON documents.id = facts.document"
            if self._select("1", "facts.key = ?", last, tables=tables, end="LIMIT 1").fetchone():
                keys.append(last)
        return keys

    def sources(self) -> list[SourceRecord]:
        sources = [self._home.source(*row) for row in self._db.execute("SELECT location, record FROM sources")]
        if self._scope.principals is not None or self._scope.conditions:
            seen = {self._home.unpack(source) for (source,) in self._select("DISTINCT source", "source IS NOT NULL")}
            sources = [
                replace(s, options={}, skipped=(), problems=(), excluded=()) for s in sources if s.location in seen
            ]
        return sorted(sources, key=lambda source: source.location)

    def rules(self) -> list[Rule]:
        stored = self._db.execute("SELECT * FROM rules") if self._scope.principals is None else []
        return [
            Rule(self._home.unpack(path), tuple(json.loads(who)), bool(inherited)) for path, who, inherited in stored
        ]

    def inventory(self) -> dict[str, Known]:
        unpack = self._home.unpack
        locations = {stored: unpack(stored) for (stored,) in self._db.execute("SELECT location FROM sources")}
        return {
            unpack(name): Known(locations.get(source, source), version, recipe)
            for name, source, version, recipe in self._select("name, source, version, recipe")
        }

    def document(self, name: str) -> StoredDocument | None:
        row = self._select(rows.DOCUMENT_COLUMNS, "name = ?", self._home.pack(name)).fetchone()
        return self._home.document(row) if row else None

    def documents(self, *, troubled: bool = False, digest: str | None = None) -> list[StoredDocument]:
        where = ("problem IS NOT NULL",) if troubled else ("digest = ?", digest) if digest else ()
        return sorted(map(self._home.document, self._select(rows.DOCUMENT_COLUMNS, *where)), key=lambda d: d.name)

    def document_counts(self) -> dict[str | None, int]:
        counts = self._select("source, count(*)", "passages", end="GROUP BY 1")
        return {source and self._home.unpack(source): number for source, number in counts}

    def original(self, name: str) -> str | bytes | None:
        tables = "documents JOIN originals ON originals.document = documents.id"
        row = self._select("text", "name = ?", self._home.pack(name), tables=tables).fetchone()
        return row[0] if row else None

    def passages_of(self, name: str, start: int = 0, stop: int | None = None) -> list[Stored]:
        where = "name = ? AND position >= ? AND position < ?"
        found = self._select(
            "passages.id", where, self._home.pack(name), start, 2**62 if stop is None else stop,
            tables=_WITH_PASSAGES, end="ORDER BY position",
        )  # fmt: skip
        return self._stored([passage for (passage,) in found])

    def passages(self, ids: Sequence[int]) -> list[Stored]:
        return self._stored([passage for passage in ids if self._selection.mask[passage]])

    def _stored(self, ids: Sequence[int]) -> list[Stored]:
        """The ids must be in scope already."""
        statement = f"SELECT id, document, position, text, record FROM passages WHERE id {_IN_LIST}"
        found = {row[0]: row[1:] for row in self._db.execute(statement, (json.dumps(ids),))}
        unseen = json.dumps(list({row[0] for row in found.values()} - self._documents.keys()))
        for row in self._db.execute(
            f"SELECT id, {rows.DOCUMENT_COLUMNS} FROM documents WHERE id {_IN_LIST}", (unseen,)
        ):
            self._documents[row[0]] = self._home.document(row[1:])
        return [
            Stored(
                passage, self._documents[found[passage][0]], found[passage][1], rows.passage_from(*found[passage][2:])
            )
            for passage in ids
        ]

    def copies(self, ids: Sequence[int], most: int) -> dict[int, list[Stored]]:
        texts = self._snapshot.roster["text"]
        alike = np.flatnonzero(np.isin(texts, texts[list(ids)]) & self._selection.mask)
        others = {passage: alike[(texts[alike] == texts[passage]) & (alike != passage)].tolist() for passage in ids}
        return {passage: self._stored(self._by_name(found, most)) if found else [] for passage, found in others.items()}

    def _by_name(self, ids: list[int], most: int) -> list[int]:
        statement = (
            f"SELECT passages.id FROM {_WITH_PASSAGES} WHERE passages.id {_IN_LIST} ORDER BY name, position LIMIT ?"
        )
        return [passage for (passage,) in self._db.execute(statement, (json.dumps(ids), most))]

    def match_words(self, groups: TermGroups, k: int, *, need_all: bool = False) -> list[Match]:
        terms = self._terms(groups)
        scores = self._selection.passage_scores(terms, list(map(weight_of, groups)))
        if need_all and terms:
            scores[np.bincount(np.concatenate([ids for ids, _ in terms]), minlength=len(scores)) < len(terms)] = 0
        return self._matches(scores, k, floor=0)

    def match_documents(self, groups: TermGroups, k: int) -> dict[int, float]:
        scores = self._selection.document_scores(self._terms(groups), list(map(weight_of, groups)))
        cut = np.partition(scores, -k)[-k] if k < len(scores) else 0
        best = np.flatnonzero((scores >= cut) & (scores > 0))
        return dict(zip(best.tolist(), scores[best].tolist(), strict=True))

    def match_names(self, names: Collection[str], most: int) -> dict[str, list[Match]]:
        found = {}
        for name, occurrences in read_postings(self._db, names, len(self._snapshot.roster)).items():
            ids, _ = self._selection.admitted(*occurrences)
            if 0 < len(ids) <= most:
                found[name] = sorted(self._as_matches(ids.tolist(), [0.0] * len(ids)), key=lambda match: match.text_id)
        return found

    def rarities(self, groups: TermGroups) -> list[float]:
        return [rarity(len(ids), self._selection.size) for ids, _ in self._terms(groups)]

    def _terms(self, groups: TermGroups) -> list[Occurrences]:
        if new := [group for group in groups if group not in self._occurrences]:
            postings = read_postings(self._db, frozenset().union(*new), len(self._snapshot.roster))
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
        if self._snapshot.vector_slabs is None and (dimensions := get_meta(self._db, "dimensions")):
            self._snapshot.vector_slabs = self._vector_cache.load(self._db, dimensions)
        return self._matches(self._selection.cosines(vector), k, floor=-np.inf)

    def _matches(self, scores: Scores, k: int, floor: float) -> list[Match]:
        best = self._selection.best(scores, k, floor)
        ids = [alike[0] if len(alike) == 1 else self._by_name(alike, 1)[0] for alike in best]
        return self._as_matches(ids, scores[ids].tolist())

    def _as_matches(self, ids: list[int], scores: list[float]) -> list[Match]:
        found = zip(ids, scores, self._snapshot.roster[ids].tolist(), strict=True)
        return [
            Match(passage, score, text, document, scale > 0) for passage, score, (document, _, text, scale) in found
        ]

    def without_vector(self, most: int) -> dict[bytes, str]:
        found = self._select("vector_key, text, passages.record", tables=_WAITING, end=f"LIMIT {most:d}")
        return {key: rows.passage_from(text, record).model_text for key, text, record in found}

    def locks_of_removed(self, digest: str) -> Locks:
        row = self._db.execute("SELECT locks FROM removed_locks WHERE digest = ?", (digest,)).fetchone()
        return rows.locks_from(row[0]) if row and self._scope.principals is None else ()
