"""The ledger, in a file of its own: SQLite has one writer a file, and a question must not wait for indexing."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from openbook.settings import INDEX_FILE
from openbook.store.embedded.database import Database
from openbook.store.protocol import LedgerEntry

_FILE = f"{INDEX_FILE}.ledger"
_SCHEMA = """
PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, owner TEXT NOT NULL, record TEXT NOT NULL,
    UNIQUE (kind, key)
);
"""


class EmbeddedLedger:
    def __init__(self, database: Database) -> None:
        self._database, self._file = database, database.folder / _FILE
        self._db: sqlite3.Connection | None = None
        self._guard = threading.Lock()

    def put(self, kind: str, key: str, record: Mapping[str, Any], *, owner: str = "", keep: int | None = None) -> None:
        self._database.check_writable()
        with self._database.plain_errors():
            self._file.touch(mode=0o600)
        with self._connection() as db, db:
            values = kind, key, owner, json.dumps(record)
            db.execute("INSERT OR REPLACE INTO entries (kind, key, owner, record) VALUES (?, ?, ?, ?)", values)
            if keep:
                surplus = "SELECT id FROM entries WHERE kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
                db.execute(f"DELETE FROM entries WHERE id IN ({surplus})", (kind, keep))

    def get(self, kind: str, key: str, owner: str | None = None) -> dict[str, Any] | None:
        found = self._select(1, kind=kind, key=key, owner=owner)
        return found[0].record if found else None

    def entries(self, kind: str | None = None, owner: str | None = None, most: int | None = None) -> list[LedgerEntry]:
        return self._select(most, kind=kind, owner=owner)

    def delete(self, kind: str, key: str | None = None, owner: str | None = None) -> int:
        self._database.check_writable()
        if not self._file.exists():
            return 0
        condition, values = _matching(kind=kind, key=key, owner=owner)
        with self._connection() as db, db:
            return db.execute(f"DELETE FROM entries WHERE {condition}", values).rowcount

    def copy_to(self, folder: Path) -> None:
        if self._file.exists():
            (folder / _FILE).touch(mode=0o600)
            with self._connection() as db, closing(sqlite3.connect(folder / _FILE)) as copy:
                db.backup(copy)

    def close(self) -> None:
        with self._guard:
            if self._db:
                self._db.close()
            self._db = None

    def _select(self, most: int | None, **wanted: str | None) -> list[LedgerEntry]:
        if not self._file.exists():
            return []
        condition, values = _matching(**wanted)
        statement = f"SELECT kind, key, owner, record FROM entries WHERE {condition} ORDER BY id DESC LIMIT ?"
        with self._connection() as db:
            rows = db.execute(statement, (*values, most or -1)).fetchall()
        return [LedgerEntry(kind, key, owner, json.loads(record)) for kind, key, owner, record in rows]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._guard, self._database.plain_errors():
            if self._db is None:
                uri = f"{self._file.as_uri()}?mode={'rw' if self._database.is_writable else 'ro'}"
                self._db = sqlite3.connect(uri, timeout=10, check_same_thread=False, uri=True)
                self._db.executescript(_SCHEMA)
            yield self._db


def _matching(**wanted: str | None) -> tuple[str, list[str]]:
    given = {column: value for column, value in wanted.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "1", list(given.values())
