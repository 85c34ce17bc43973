"""The reads that are the same SQL in both stores: all but the keywords and the vectors."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from openbook.errors import DamagedError
from openbook.records import Rule
from openbook.store import rows
from openbook.store.protocol import EmbedderRecord, Imprint, Known, Scope, SourceRecord, Stored, StoredDocument
from openbook.store.scoping import EVERYTHING, scope_clause
from openbook.store.sql import Connection, Dialect, Rows

WITH_PASSAGES = "passages JOIN documents ON documents.id = passages.document"
_MOST_PASSAGES = 2**31 - 1
_MOST_REMEMBERED = 1000
Memory = dict[tuple[object, Scope, str], Any]
"""What a store's views have worked out, by the generation of the index and the scope."""


class SqlView:
    def __init__(self, db: Connection, scope: Scope, dialect: Dialect, codec: rows.Codec, memory: Memory) -> None:
        self._memory = memory
        self._db, self._scope, self._dialect, self._codec = db, scope, dialect, codec
        self._in_scope, self._scope_values = scope_clause(db, scope, dialect, codec)
        self._is_unscoped = self._in_scope == EVERYTHING
        self._documents: dict[int, StoredDocument] = {}

    def _select(
        self, columns: str, where: str = EVERYTHING, *values: Any, tables: str = "documents", end: str = ""
    ) -> Rows:
        """Every statement about documents or passages is made here, so none can forget the scope."""
        statement = f"SELECT {columns} FROM {tables} WHERE {where} AND {self._in_scope} {end}"
        return self._db.execute(statement, (*values, *self._scope_values))

    def _remembered[T](self, name: str, work_out: Callable[[], T]) -> T:
        key = self._generation, self._scope, name
        if (known := self._memory.get(key)) is None:
            if len(self._memory) >= _MOST_REMEMBERED:
                self._memory.clear()
            known = self._memory[key] = work_out()
        return cast(T, known)

    @cached_property
    def _generation(self) -> object:
        return rows.get_meta(self._db, "generation")

    def embedder(self) -> EmbedderRecord | None:
        name = rows.get_meta(self._db, "embedder")
        return EmbedderRecord(name, rows.get_meta(self._db, "embedder_identity")) if name else None

    def metadata_keys(self) -> list[str]:
        return self._remembered("keys", self._find_keys)

    def _find_keys(self) -> list[str]:
        keys, last = [], ""
        # One probe a key, where DISTINCT would read every fact of every document.
        while last := self._db.execute("SELECT min(key) FROM facts WHERE key > ?", (last,)).fetchone()[0]:
            tables = "facts JOIN documents ON documents.id = facts.document"
            if self._select("1", "facts.key = ?", last, tables=tables, end="LIMIT 1").fetchone():
                keys.append(last)
        return keys

    def sources(self) -> list[SourceRecord]:
        return self._sources

    @cached_property
    def _sources(self) -> list[SourceRecord]:
        sources = [self._codec.source(*row) for row in self._db.execute("SELECT location, record FROM sources")]
        if self._scope.principals is not None or self._scope.conditions:
            seen = self._remembered("sources", lambda: {s.location for s in sources if self._has_documents_of(s)})
            sources = [
                replace(source, options={}, skipped=(), problems=()) for source in sources if source.location in seen
            ]
        return sorted(map(self._located, sources), key=lambda source: source.location)

    def _has_documents_of(self, source: SourceRecord) -> bool:
        return bool(self._select("1", "source = ?", self._codec.pack(source.location), end="LIMIT 1").fetchone())

    def _located(self, source: SourceRecord) -> SourceRecord:
        return source

    def rules(self) -> list[Rule]:
        found = self._for_owner("SELECT path, principals, inherited, origin, is_exact FROM rules")
        return list(map(self._codec.rule, found))

    def _for_owner(self, statement: str, *values: Any) -> Iterable[Any]:
        return self._db.execute(statement, values) if self._scope.principals is None else ()

    def put_among(self, names: Collection[str]) -> set[str]:
        where, listed = f"name {self._dialect.is_text_among}", rows.to_json(list(map(self._codec.pack, names)))
        return {
            self._codec.unpack(name) for name, source in self._select("name, source", where, listed) if source is None
        }

    def put_under_other_recipes(self, recipe: str) -> list[str]:
        # As two ranges, since "differs" would read every entry of the index.
        found = (row for side in "<>" for row in self._select("name", f"source IS NULL AND recipe {side} ?", recipe))
        return [self._codec.unpack(name) for (name,) in found]

    @rows.decoding
    def inventory(self, sources: Collection[str] | None = None) -> dict[str, Known]:
        unpack = self._codec.unpack
        locations = {stored: unpack(stored) for (stored,) in self._db.execute("SELECT location FROM sources")}
        where = (
            ()
            if sources is None
            else (f"source {self._dialect.is_text_among}", rows.to_json(list(map(self._codec.pack, sources))))
        )
        return {
            unpack(name): Known(locations.get(source, source), version, recipe)
            for name, source, version, recipe in self._select("name, source, version, recipe", *where)
        }

    @rows.decoding
    def names(self) -> list[str]:
        return sorted(self._codec.unpack(name) for (name,) in self._select("name"))

    def digests(self) -> set[str]:
        return {digest for (digest,) in self._select("digest")}

    def document(self, name: str) -> StoredDocument | None:
        row = self._select(rows.DOCUMENT_COLUMNS, "name = ?", self._codec.pack(name)).fetchone()
        return self._codec.document(row) if row else None

    def documents(self, *, troubled: bool = False, digest: str | None = None) -> list[StoredDocument]:
        where = ("problem IS NOT NULL",) if troubled else ("digest = ?", digest) if digest else ()
        return sorted(map(self._codec.document, self._select(rows.DOCUMENT_COLUMNS, *where)), key=lambda d: d.name)

    @rows.decoding
    def document_counts(self) -> dict[str | None, int]:
        counts = self._select("source, count(*)", "passages > 0", end="GROUP BY 1")
        return {source and self._codec.unpack(source): number for source, number in counts}

    def passages_of(self, name: str, start: int = 0, stop: int | None = None) -> list[Stored]:
        where, last = "name = ? AND position >= ? AND position < ?", _MOST_PASSAGES if stop is None else stop
        found = self._select(
            "passages.id", where, self._codec.pack(name), start, last, tables=WITH_PASSAGES, end="ORDER BY position"
        )
        return self._stored([passage for (passage,) in found])

    def _stored(self, ids: Sequence[int]) -> list[Stored]:
        """The ids must be in scope already."""
        among = self._dialect.is_number_among
        statement = f"SELECT id, document, position, text, record FROM passages WHERE id {among}"
        found = {row[0]: row[1:] for row in self._db.execute(statement, (json.dumps(ids),))} if ids else {}
        if unseen := list({row[0] for row in found.values()} - self._documents.keys()):
            for row in self._select(f"id, {rows.DOCUMENT_COLUMNS}", f"id {among}", json.dumps(unseen)):
                self._documents[row[0]] = self._codec.document(row[1:])
        if any(at not in found or found[at][0] not in self._documents for at in ids):
            raise DamagedError("The search index is damaged.")
        return [
            Stored(at, self._documents[found[at][0]], found[at][1], rows.passage_from(*found[at][2:])) for at in ids
        ]

    @rows.decoding
    def imprints(self, *, removed: bool = False) -> list[Imprint]:
        statement = (
            f"SELECT {rows.IMPRINT_COLUMNS}, id FROM imprints {'WHERE name IS NULL' if removed else ''} ORDER BY id"
        )
        return list(map(self._codec.imprint, self._for_owner(statement)))

    @rows.decoding
    def imprint(self, name: str) -> Imprint | None:
        found = self._for_owner(
            f"SELECT {rows.IMPRINT_COLUMNS}, id FROM imprints WHERE name = ?", self._codec.pack(name)
        )
        return next(map(self._codec.imprint, list(found)), None)

    def without_hashes(self) -> list[str]:
        found = self._for_owner("SELECT name FROM imprints WHERE hashes IS NULL AND name IS NOT NULL")
        return [self._codec.unpack(name) for (name,) in found]

    def folders(self, identities: Collection[str] | None = None) -> dict[str, str]:
        statement = "SELECT identity, name FROM folders"
        among = f"{statement} WHERE identity {self._dialect.is_text_among}"
        found = (
            self._for_owner(statement) if identities is None else self._for_owner(among, rows.to_json(list(identities)))
        )
        return {identity: self._codec.unpack(name) for identity, name in found}
