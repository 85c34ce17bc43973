"""One transaction on a connection, and the pulse that keeps it open while openbook works elsewhere."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

_PULSE = 1.0  # seconds


class Session:
    """A connection that takes the shared statements, with their question marks."""

    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self.raw = raw
        self._in_use, self._is_retired = threading.Lock(), False

    def execute(self, statement: Any, values: Sequence[Any] = (), /) -> psycopg.Cursor[Any]:
        with self._in_use:
            return self.raw.execute(statement.replace("?", "%s"), values, binary=True)

    def executemany(self, statement: Any, rows: Iterable[Sequence[Any]], /) -> None:
        if listed := list(rows):
            with self._in_use:
                self.raw.cursor().executemany(statement.replace("?", "%s"), listed)

    def script(self, statements: str) -> psycopg.Cursor[Any]:
        """In one round trip. Unlike `execute`, it leaves no snapshot behind to hold up vacuuming."""
        with self._in_use:
            return self.raw.execute(statements.encode())

    def copy(self, table: Any, types: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        with self._in_use, self.raw.cursor().copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as stream:
            stream.set_types(types)
            for row in rows:
                stream.write_row(row)

    def nudge(self) -> None:
        if self._in_use.acquire(blocking=False):
            try:
                if not self._is_retired and self.raw.info.transaction_status == TransactionStatus.INTRANS:
                    with suppress(psycopg.Error):  # Its owner learns of that at the next statement.
                        self.raw.execute("")
            finally:
                self._in_use.release()

    def retire(self) -> None:
        """The connection is about to be another's, so no late nudge may reach it."""
        with self._in_use:
            self._is_retired = True


class Pulse:
    """PostgreSQL and poolers may end a transaction that sits idle, as one does while a model writes or a site is read.

    That limit is left in force, so it still frees the locks of a process that has frozen.
    """

    def __init__(self) -> None:
        self._sessions: set[Session] = set()
        self._thread: threading.Thread | None = None
        self._changing = threading.Lock()

    @contextmanager
    def keeping(self, db: Session) -> Iterator[None]:
        with self._changing:
            self._sessions.add(db)
            if not self._thread:
                self._thread = threading.Thread(target=self._beat, name="openbook-pulse", daemon=True)
                self._thread.start()
        try:
            yield
        finally:
            with self._changing:
                self._sessions.remove(db)
            db.retire()

    def _beat(self) -> None:
        while True:
            time.sleep(_PULSE)
            with self._changing:
                if not (sessions := list(self._sessions)):
                    self._thread = None
                    return
            for db in sessions:
                db.nudge()
