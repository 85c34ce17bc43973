"""What a process keeps of an index between its views."""

import sqlite3

from openbook.store.embedded.nearest import VectorSet
from openbook.store.embedded.slabs import SlabCache
from openbook.store.embedded.snapshot import Snapshot
from openbook.store.rows import get_meta
from openbook.store.sql_view import Memory


class Caches:
    def __init__(self) -> None:
        self.memory: Memory = {}
        self._roster, self._vectors = SlabCache(), SlabCache()
        self._latest: VectorSet | None = None
        self._snapshot: Snapshot | None = None

    def snapshot(self, db: sqlite3.Connection) -> Snapshot:
        generation, snapshot = get_meta(db, "generation"), self._snapshot
        if snapshot is None or snapshot.generation != generation:
            snapshot = self._snapshot = Snapshot.load(db, generation, self._roster)
        return snapshot

    def vectors(self, db: sqlite3.Connection, snapshot: Snapshot) -> VectorSet:
        if snapshot.vectors is None:
            slabs = self._vectors.load(db, get_meta(db, "dimensions"))
            snapshot.vectors = self._latest = VectorSet(slabs, snapshot.scales, self._latest)
        return snapshot.vectors
