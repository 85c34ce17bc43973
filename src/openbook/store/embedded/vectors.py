"""Keeps each passage's vector, as int8, and passes it on when the same text is indexed again."""

import sqlite3
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.errors import ModelError
from openbook.models import Vectors
from openbook.store.embedded.slabs import SlabEditor
from openbook.store.rows import get_meta, set_meta


def quantized(vectors: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Rows of int8, and the scales that make each of them a unit vector."""
    vectors = np.atleast_2d(np.asarray(vectors, np.float32))
    if not np.isfinite(vectors).all():
        raise ModelError("The embedder gave a vector that holds NaN or infinity.")
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    rounded = np.rint(vectors / largest * 127)
    return rounded.astype(np.int8), (1 / np.maximum(np.linalg.norm(rounded, axis=1), 1)).astype(np.float32)


class VectorEditor:
    def __init__(self, db: sqlite3.Connection, generation: int, roster: SlabEditor) -> None:
        self._db, self._generation, self._roster = db, generation, roster
        self._dimensions: int | None = get_meta(db, "dimensions")

    @cached_property
    def _slabs(self) -> SlabEditor:
        return SlabEditor(self._db, self._generation, self._dimensions)

    def flush(self) -> None:
        if self._dimensions:
            self._slabs.flush()

    def save(self, keys: Sequence[bytes], vectors: Vectors) -> int:
        rows, scales = quantized(vectors)
        if self._dimensions is None:
            self._dimensions = rows.shape[1]
            set_meta(self._db, "dimensions", self._dimensions)
        if rows.shape != (len(keys), self._dimensions):
            raise ModelError(f"The embedder gave vectors of shape {rows.shape}, not {(len(keys), self._dimensions)}.")
        waiting = "SELECT id FROM passages JOIN without_vector USING (id) WHERE vector_key = ?"
        takers = [(at, found) for at, key in enumerate(keys) for (found,) in self._db.execute(waiting, (key,))]
        ids, picks = [found for _, found in takers], [at for at, _ in takers]
        self._attach(ids, rows[picks], scales[picks])
        self._db.executemany("DELETE FROM without_vector WHERE id = ?", zip(ids))
        return len(ids)

    def adopt(self, ids: Sequence[int], keys: Sequence[bytes]) -> None:
        """Give new passages the vectors that their texts have or had elsewhere, and queue the rest."""
        waiting = []
        for passage, key in zip(ids, keys, strict=True):
            if self._dimensions and (known := self._known(key)):
                self._attach([passage], *known)
            else:
                waiting.append(passage)
        self._db.executemany("INSERT INTO without_vector VALUES (?)", zip(waiting))

    def release(self, ids: Sequence[int], keys: Sequence[bytes]) -> None:
        self._db.executemany("DELETE FROM without_vector WHERE id = ?", zip(ids))
        if self._dimensions:
            found = zip(keys, self._roster.read(ids)["scale"].tolist(), self._slabs.read(ids), strict=True)
            spare = [(key, scale, row.tobytes()) for key, scale, row in found if scale]
            self._db.executemany("INSERT OR IGNORE INTO spare_vectors VALUES (?, ?, ?)", spare)
            self._slabs.clear(ids)

    def recover(self, ids: Sequence[int]) -> None:
        """Enter the vectors that have survived into a new roster, and queue the rest."""
        rows = self._slabs.read(ids) if self._dimensions else np.zeros((len(ids), 1), np.int8)
        has_vector = rows.any(axis=1)
        self._set_scales(ids, quantized(rows)[1] * has_vector)
        self._db.executemany("INSERT INTO without_vector VALUES (?)", zip(np.asarray(ids)[~has_vector].tolist()))

    def drop_all(self) -> None:
        for table in ("vector_slabs", "spare_vectors"):
            self._db.execute(f"DELETE FROM {table}")
        self._db.execute("INSERT OR IGNORE INTO without_vector SELECT id FROM passages")
        everything = self._db.execute("SELECT id FROM passages")
        while ids := [passage for (passage,) in everything.fetchmany(4096)]:
            self._set_scales(ids, np.zeros(len(ids), np.float32))
        self._dimensions = None
        self.__dict__.pop("_slabs", None)
        set_meta(self._db, "dimensions", None)

    def _known(self, key: bytes) -> tuple[NDArray[np.int8], NDArray[np.float32]] | None:
        if spare := self._db.execute("SELECT vector, scale FROM spare_vectors WHERE vector_key = ?", (key,)).fetchone():
            return np.frombuffer(spare[0], np.int8)[None], np.array(spare[1:], np.float32)
        # Passages with one key get their vector together, so the first speaks for all.
        twin = self._db.execute("SELECT id FROM passages WHERE vector_key = ? LIMIT 1", (key,)).fetchone()
        if twin and (scales := self._roster.read(twin)["scale"])[0]:
            return self._slabs.read(twin), scales
        return None

    def _attach(self, ids: Sequence[int], rows: NDArray[np.int8], scales: NDArray[np.float32]) -> None:
        self._slabs.write(ids, rows)
        self._set_scales(ids, scales)

    def _set_scales(self, ids: Sequence[int], scales: NDArray[np.float32]) -> None:
        entries = self._roster.read(ids)
        entries["scale"] = scales
        self._roster.write(ids, entries)
