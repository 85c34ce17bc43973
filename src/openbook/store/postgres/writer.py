"""Changes an index on PostgreSQL, within one transaction. Other writers may be at work beside it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from openbook.errors import ModelError, StoreError
from openbook.models import Vectors
from openbook.records import Passage
from openbook.store import rows
from openbook.store.postgres import graph, postings, schema
from openbook.store.postgres.session import Session
from openbook.store.protocol import EmbedderRecord, StoredDocument
from openbook.store.rows import get_meta, set_meta
from openbook.store.sql_writer import SqlWriter

_PASSAGE_TYPES = ("int8", "int8", "int4", "int8", "bytea", "text", "text")


class PostgresWriter(SqlWriter):
    _db: Session

    def __init__(self, db: Session, lock_number: Callable[..., int]) -> None:
        super().__init__(db, rows.Codec())
        self._lock_number = lock_number
        self._new_dimensions: int | None = None
        db.execute("SELECT pg_advisory_xact_lock_shared(?)", [lock_number("writing")])

    def finish(self) -> None:
        if self._new_dimensions:
            # Last, because after a whole index has been copied in, one build is far quicker than its inserts.
            self._db.execute(f"CREATE INDEX IF NOT EXISTS nearest ON vectors {graph.definition(self._new_dimensions)}")
        self._db.execute("UPDATE meta SET value = (value::bigint + 1)::text WHERE key = 'generation'")

    def replace(
        self, document: StoredDocument, passages: Iterable[Passage], original: str | bytes | None = None
    ) -> None:
        if not self._has_same_terms:
            raise StoreError(
                "Another version of openbook has rebuilt the keyword index since this process opened it. "
                "Run the same versions of openbook and Python on every machine, and restart this one."
            )
        self._db.execute("SELECT 1 FROM documents WHERE name = ? FOR UPDATE", [document.name])
        self._empty(document.name)
        number, path, listed = self._save(document), rows.path_words(document), list(passages)
        first, keys = number << schema.POSITION_BITS, [rows.vector_key(passage) for passage in listed]
        stored = (
            (first + at, number, at, rows.text_id(p), keys[at], p.text, rows.passage_record(p))
            for at, p in enumerate(listed)
        )
        self._db.copy("passages", _PASSAGE_TYPES, stored)
        made, size = postings.made_from(number, listed, path, document.language)
        self._db.copy("postings", postings.COLUMN_TYPES, made)
        # In order, so that two writers with the same texts wait for each other only one way round.
        self._db.execute("INSERT INTO vectors SELECT unnest(?::bytea[]) ON CONFLICT DO NOTHING", [sorted(set(keys))])
        self._db.execute(
            "UPDATE documents SET passages = ?, terms = ?, path_words = ? WHERE id = ?",
            (len(listed), size, path, number),
        )
        if original is not None:
            data = original.encode() if isinstance(original, str) else original
            self._db.execute("INSERT INTO originals VALUES (?, ?, ?)", (number, data, isinstance(original, str)))

    @cached_property
    def _has_same_terms(self) -> bool:
        return postings.are_current(self._db)

    def use_embedder(self, embedder: EmbedderRecord) -> None:
        self._lock_vectors()
        if get_meta(self._db, "embedder_identity") not in (embedder.identity, None):
            self._db.execute("DROP INDEX IF EXISTS nearest")
            self._db.execute("UPDATE vectors SET embedding = NULL WHERE embedding IS NOT NULL")
            set_meta(self._db, "dimensions", None)
        set_meta(self._db, "embedder", embedder.name)
        set_meta(self._db, "embedder_identity", embedder.identity)

    def save_vectors(self, identity: str, keys: Sequence[bytes], vectors: Vectors) -> int:
        self._lock_vectors()
        if get_meta(self._db, "embedder_identity") != identity:
            return 0
        vectors = np.atleast_2d(np.asarray(vectors, np.float32))
        if not (dimensions := int(get_meta(self._db, "dimensions") or 0)):
            set_meta(self._db, "dimensions", str(dimensions := vectors.shape[1]))
            self._new_dimensions = dimensions
        if vectors.shape != (len(keys), dimensions) or not np.isfinite(vectors).all():
            raise ModelError(
                f"The embedder gave NaN, or vectors of shape {vectors.shape}, not {(len(keys), dimensions)}."
            )
        if dimensions > graph.MOST_DIMENSIONS:
            raise ModelError(
                f"The embedder gives {dimensions:,} dimensions, and pgvector stores at most {graph.MOST_DIMENSIONS:,}. "
                "Choose another, or the embedded index."
            )
        [(gained,)] = self._db.execute(
            "WITH filled AS (UPDATE vectors SET embedding = given.vector::halfvec"
            " FROM unnest(?::bytea[], ?::text[]) AS given (key, vector)"
            " WHERE vectors.key = given.key AND embedding IS NULL RETURNING vectors.key)"
            " SELECT count(*) FROM passages WHERE vector_key = ANY (ARRAY(SELECT key FROM filled))",
            (list(keys), list(map(schema.vector_text, vectors))),
        )
        return int(gained)

    def _lock_vectors(self) -> None:
        """So that the embedder cannot change between the check of its identity and the commit."""
        self._db.execute("SELECT pg_advisory_xact_lock(?)", [self._lock_number("embedder")])

    def _remove_passages(self, document: int) -> None:
        gone = "DELETE FROM passages WHERE document = ? RETURNING vector_key"
        self._db.execute(f"WITH gone AS ({gone}) INSERT INTO released_vectors SELECT * FROM gone", [document])
        self._db.execute("DELETE FROM postings WHERE document = ?", [document])
