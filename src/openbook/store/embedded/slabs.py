"""Arrays with a row for each passage id, kept in SQLite in slabs.

A search reads them at the speed of memory, and an edit rewrites only the slabs that it touches.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openbook.errors import DamagedError

SLAB = 1024
Slabs = dict[int, NDArray[Any]]
ROSTER = np.dtype([("document", "<u4"), ("terms", "<u4"), ("text", "<i8"), ("scale", "<f4")])
"""Of each passage: its document (0 for a free id), its length in terms, a hash of its text, and what to multiply its
int8 vector by (0 without a vector)."""


def _row_type(dimensions: int | None) -> np.dtype[Any]:
    return ROSTER if dimensions is None else np.dtype((np.int8, (dimensions,)))


def _table(dimensions: int | None) -> str:
    return "roster_slabs" if dimensions is None else "vector_slabs"


def checked(data: bytes, row_type: np.dtype[Any]) -> bytes:
    if not isinstance(data, bytes) or len(data) % row_type.itemsize:
        raise DamagedError("The search index is damaged.")
    return data


def rows_from(data: bytes, row_type: np.dtype[Any]) -> NDArray[Any]:
    return np.frombuffer(checked(data, row_type), row_type)


class SlabCache:
    """The slabs that this process has read. They are never changed in place, so threads share them."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[int, NDArray[Any]]] = {}

    def load(self, db: sqlite3.Connection, dimensions: int | None = None) -> Slabs:
        """The roster's slabs or, given their dimensions, the vectors'. Empty rows at a slab's end are left off."""
        table, known, current = _table(dimensions), self._known, {}
        for slab, generation in db.execute(f"SELECT id, generation FROM {table}").fetchall():
            if slab in known and known[slab][0] == generation:
                current[slab] = known[slab]
            else:
                [data] = db.execute(f"SELECT data FROM {table} WHERE id = ?", (slab,)).fetchone()
                current[slab] = generation, rows_from(data, _row_type(dimensions))
        self._known = current
        return {slab: rows for slab, (_, rows) in current.items()}


class SlabEditor:
    """The roster or, given their dimensions, the vectors, within one transaction."""

    def __init__(self, db: sqlite3.Connection, generation: int, dimensions: int | None = None) -> None:
        self._db, self._generation = db, generation
        self._table, self._type = _table(dimensions), _row_type(dimensions)
        self._open: Slabs = {}
        self._changed: set[int] = set()

    def read(self, ids: Sequence[int]) -> NDArray[Any]:
        rows = np.zeros(len(ids), self._type)
        for slab, at, offsets in self._by_slab(ids):
            rows[at] = self._slab(slab)[offsets]
        return rows

    def write(self, ids: Sequence[int], rows: NDArray[Any]) -> None:
        for slab, at, offsets in self._by_slab(ids):
            self._slab(slab)[offsets] = rows[at]
            self._changed.add(slab)

    def clear(self, ids: Sequence[int]) -> None:
        self.write(ids, np.zeros(len(ids), self._type))

    def flush(self) -> None:
        for slab in self._changed:
            used = len(self._open[slab].tobytes().rstrip(b"\0"))
            rows = self._open[slab][: -(-used // self._type.itemsize)]
            if len(rows):
                values = (slab, self._generation, rows.tobytes())
                self._db.execute(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?, ?)", values)
            else:
                self._db.execute(f"DELETE FROM {self._table} WHERE id = ?", (slab,))
        self._open.clear()
        self._changed.clear()

    def _by_slab(self, ids: Sequence[int]) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.intp]]]:
        slabs, offsets = np.divmod(np.asarray(ids, np.intp), SLAB)
        for slab in set(slabs.tolist()):
            at = np.flatnonzero(slabs == slab)
            yield slab, at, offsets[at]

    def _slab(self, slab: int) -> NDArray[Any]:
        if slab not in self._open:
            if len(self._open) >= 64:
                self.flush()
            row = self._db.execute(f"SELECT data FROM {self._table} WHERE id = ?", (slab,)).fetchone()
            stored = rows_from(row[0] if row else b"", self._type)
            self._open[slab] = np.zeros(SLAB, self._type)
            self._open[slab][: len(stored)] = stored
        return self._open[slab]
