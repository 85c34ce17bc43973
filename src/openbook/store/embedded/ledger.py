"""The ledger's own file: SQLite has one writer a file, and a question must not wait for indexing."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from openbook.errors import BrokenRecordError, StoreError
from openbook.settings import INDEX_FILE
from openbook.store.embedded.database import Database, create_file, is_damage

_FILE = f"{INDEX_FILE}.ledger"
_SCHEMA = """
CREATE TABLE entries (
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
        with self._guard, self._database.plain_errors(), self._naming_damage():
            if writes:
                self._database.check_writable()
            if self._db is None and writes:
                create_file(self._file, _SCHEMA)
            if self._db is None and self._file.exists():
                uri = f"{self._file.as_uri()}?mode={'rw' if self._database.is_writable else 'ro'}"
                self._db = sqlite3.connect(uri, timeout=10, isolation_level=None, check_same_thread=False, uri=True)
                self._db.executescript("PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF")
            if self._db and writes:
                self._db.execute("BEGIN IMMEDIATE")
                with self._db:
                    yield self._db
            else:
                yield self._db

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError, BrokenRecordError) as error:
            if not isinstance(error, BrokenRecordError) and not is_damage(error):
                raise
            raise StoreError(
                f"{self._file} is damaged. Restore it from a backup, or delete it: that loses the tokens, the log, "
                "the test cases and the tuned settings, but no document and no access rule."
            ) from error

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
