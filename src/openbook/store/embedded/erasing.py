"""Gets removed text off the disk.

SQLite overwrites a deleted row with zeros. But when it moves rows between pages, it can leave copies of a few in a
page's unused space, and only writing the file anew is sure to remove those.
"""

import sqlite3
import time

from openbook.store.embedded.database import Database
from openbook.store.rows import get_meta, set_meta

SMALL_INDEX = 64_000_000  # Bytes. Writing it anew takes about half a second.
REMOVED_SHARE = 0.02
_QUICK = 0.05  # seconds


class Eraser:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rested_at = 0.0
        self.has_put_off = False

    def erase(self, *, thoroughly: bool) -> None:
        with self._database.connection() as db:
            removed = get_meta(db, "removed") or 0
            if removed == (get_meta(db, "erased") or 0) and not (removed and (thoroughly or self.has_put_off)):
                return
            db.executescript("BEGIN IMMEDIATE; DELETE FROM spare_vectors; PRAGMA incremental_vacuum; COMMIT")
            [pages], [page_size] = (db.execute(f"PRAGMA {name}").fetchone() for name in ("page_count", "page_size"))
            [passages] = db.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()
            is_due = pages * page_size < SMALL_INDEX or removed > REMOVED_SHARE * passages
            # In a run of quick changes, rewriting takes a tenth of the time at most. Closing makes up for it.
            self.has_put_off = is_due and not thoroughly and time.monotonic() < self._rested_at
            if (is_due or thoroughly) and not self.has_put_off and self._rewrite(db):
                removed = 0
                set_meta(db, "removed", 0)
            set_meta(db, "erased", removed if self._empty_log(db) else -1)

    def rest_no_more(self) -> None:
        self._rested_at = 0

    def _rewrite(self, db: sqlite3.Connection) -> bool:
        started = time.monotonic()
        try:
            db.execute("VACUUM")
        except sqlite3.OperationalError:  # It needs room for a second copy. The next sync tries again.
            return False
        took = time.monotonic() - started
        self._rested_at = started + 10 * took if took > _QUICK else 0
        return True

    def _empty_log(self, db: sqlite3.Connection) -> bool:
        """The log holds old pages until it is emptied, and that needs a moment without readers."""
        db.execute("PRAGMA busy_timeout = 1000")
        try:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.execute(f"PRAGMA busy_timeout = {Database.BUSY_SECONDS * 1000}")
