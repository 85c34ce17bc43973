"""Changes the embedded index, within one transaction."""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import count, islice

import numpy as np

from openbook.models import Vectors
from openbook.records import Passage
from openbook.store import rows
from openbook.store.embedded.postings import PostingsEditor
from openbook.store.embedded.slabs import ROSTER, SlabEditor
from openbook.store.embedded.vectors import VectorEditor
from openbook.store.protocol import EmbedderRecord, StoredDocument
from openbook.store.rows import get_meta, set_meta
from openbook.store.sql_writer import SqlWriter

_BATCH = 2000  # passages


class EmbeddedWriter(SqlWriter):
    _db: sqlite3.Connection

    def __init__(self, db: sqlite3.Connection, codec: rows.Codec) -> None:
        super().__init__(db, codec)
        generation = rows.decoding(int)(get_meta(db, "generation")) + 1
        set_meta(db, "generation", generation)
        self._roster = SlabEditor(db, generation)
        self._vectors = VectorEditor(db, generation, self._roster)
        self._postings = PostingsEditor(db)
        self._removed = 0

    def finish(self) -> None:
        self._postings.flush()
        self._vectors.flush()
        self._roster.flush()
        self._db.execute("DELETE FROM free_ids WHERE id > (SELECT coalesce(max(id), -1) FROM passages)")
        if self._removed:
            set_meta(self._db, "removed", (get_meta(self._db, "removed") or 0) + self._removed)

    def replace(
        self, document: StoredDocument, passages: Iterable[Passage], original: str | bytes | None = None
    ) -> None:
        self._empty(document.name)
        number, path = self._save(document), rows.path_words(document)
        stream, done = iter(passages), 0
        while batch := list(islice(stream, _BATCH)):
            ids = self._new_ids(len(batch))
            keys = [rows.vector_key(passage) for passage in batch]
            self._index(ids, batch, done, number, path, document.language)
            self._vectors.adopt(ids, keys)
            self._db.executemany(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (passage_id, number, position, key, passage.text, rows.passage_record(passage))
                    for passage_id, position, key, passage in zip(ids, count(done), keys, batch)
                ),
            )
            done += len(batch)
        self._db.execute("UPDATE documents SET passages = ?, path_words = ? WHERE id = ?", (done, path, number))
        if original is not None:
            self._db.execute("INSERT INTO originals VALUES (?, ?)", (number, original))

    def use_embedder(self, embedder: EmbedderRecord) -> None:
        if get_meta(self._db, "embedder_identity") != embedder.identity:
            self._vectors.drop_all()
        set_meta(self._db, "embedder", embedder.name)
        set_meta(self._db, "embedder_identity", embedder.identity)

    def save_vectors(self, identity: str, keys: Sequence[bytes], vectors: Vectors) -> int:
        return self._vectors.save(keys, vectors) if get_meta(self._db, "embedder_identity") == identity else 0

    def rebuild(self) -> None:
        """Fill the emptied postings and roster from the stored text."""
        self._db.execute("DELETE FROM without_vector")
        documents = self._db.execute("SELECT id, path_words, language FROM documents").fetchall()
        for number, path, language in documents:
            statement = "SELECT id, position, text, record FROM passages WHERE document = ? ORDER BY position"
            stored = self._db.execute(statement, (number,))
            while batch := stored.fetchmany(_BATCH):
                ids, passages = [row[0] for row in batch], [rows.passage_from(*row[2:]) for row in batch]
                self._index(ids, passages, batch[0][1], number, path, language)
                self._vectors.recover(ids)

    def _index(
        self, ids: list[int], passages: list[Passage], first: int, document: int, path: str, language: str
    ) -> None:
        entries = np.zeros(len(ids), ROSTER)
        entries["document"] = document
        entries["text"] = [rows.text_id(passage) for passage in passages]
        entries["terms"] = [
            self._postings.add(passage_id, rows.keyword_text(passage, position, path), language)
            for passage_id, position, passage in zip(ids, count(first), passages)
        ]
        self._roster.write(ids, entries)

    def _remove_passages(self, document: int) -> None:
        path, language = self._db.execute(
            "SELECT path_words, language FROM documents WHERE id = ?", (document,)
        ).fetchone()
        stored = self._db.execute(
            "SELECT id, vector_key, position, text, record FROM passages WHERE document = ?", (document,)
        )
        while batch := stored.fetchmany(_BATCH):
            ids = [row[0] for row in batch]
            for passage_id, _, position, *row in batch:
                self._postings.remove(passage_id, rows.keyword_text(rows.passage_from(*row), position, path), language)
            self._vectors.release(ids, [row[1] for row in batch])
            self._roster.clear(ids)
            self._db.executemany("INSERT INTO free_ids VALUES (?)", zip(ids))
            self._removed += len(ids)
        self._db.execute("DELETE FROM passages WHERE document = ?", (document,))

    def _new_ids(self, wanted: int) -> list[int]:
        ids = [free for (free,) in self._db.execute("SELECT id FROM free_ids ORDER BY id LIMIT ?", (wanted,))]
        if ids:
            self._db.execute("DELETE FROM free_ids WHERE id <= ?", ids[-1:])
        [highest] = self._db.execute("SELECT coalesce(max(id), -1) FROM passages").fetchone()
        start = max([highest, *ids[-1:]]) + 1
        return [*ids, *range(start, start + wanted - len(ids))]
