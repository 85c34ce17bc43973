"""The ledger's own file: SQLite has one writer a file, and a question must not wait for indexing."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from openbook.settings import INDEX_FILE
from openbook.store.embedded.database import Database

_FILE = f"{INDEX_FILE}.ledger"
_SCHEMA = """
PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, owner TEXT NOT NULL, record TEXT NOT NULL,
    UNIQUE (kind, key)
);
"""


class LedgerFile:
    def __init__(self, database: Database) -> None:
        self._database, self._file = database, database.folder / _FILE
        self._db: sqlite3.Connection | None = None
        self._guard = threading.Lock()

    @contextmanager
    def transaction(self, writes: bool) -> Iterator[sqlite3.Connection | None]:
        with self._guard, self._database.plain_errors():
            if writes:
                self._database.check_writable()
            if self._db is None and (writes or self._file.exists()):
                if writes:
                    self._file.touch(mode=0o600)
                uri = f"{self._file.as_uri()}?mode={'rw' if self._database.is_writable else 'ro'}"
                self._db = sqlite3.connect(uri, timeout=10, isolation_level=None, check_same_thread=False, uri=True)
                self._db.executescript(_SCHEMA)
            if self._db and writes:
                self._db.execute("BEGIN IMMEDIATE")
                with self._db:
                    yield self._db
            else:
                yield self._db

    def copy_to(self, folder: Path) -> None:
        with self.transaction(False) as db:
            if db:
                (folder / _FILE).touch(mode=0o600)
                with closing(sqlite3.connect(folder / _FILE)) as copy:
                    db.backup(copy)

    def close(self) -> None:
        with self._guard:
            if self._db:
                self._db.close()
            self._db = None
