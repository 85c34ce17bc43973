"""Opens an index on PostgreSQL, and hands out views of it and writers to it."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

import psycopg

from openbook.errors import StoreError
from openbook.store.postgres.database import Database, Session
from openbook.store.postgres.schema import FORMAT
from openbook.store.postgres.view import PostgresView
from openbook.store.postgres.writer import PostgresWriter
from openbook.store.protocol import Scope
from openbook.store.rows import get_meta
from openbook.store.sql_ledger import SqlLedger
from openbook.store.sql_view import Memory

log = logging.getLogger("openbook")
_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_REPLICA_REST = 30  # Seconds before a replica that failed is tried again.


class PostgresStore:
    format, is_shared = FORMAT, True

    def __init__(self, address: str, *, create: bool = True, replica: str = "") -> None:
        self._primary = Database(address)
        self.location, self.is_writable = self._primary.location, self._primary.prepare(create=create)
        self._replica = Database(replica, self._primary.schema) if replica else None
        self._replica_rests_until = 0.0
        self._memory: Memory = {}
        self.ledger = SqlLedger(self._ledger_transaction)

    @contextmanager
    def view(self, scope: Scope | None = None) -> Iterator[PostgresView]:
        with ExitStack() as stack:
            db = (scope and self._current_replica(stack)) or stack.enter_context(self._primary.connection())
            if db.raw.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                db.execute(_READING)
            yield PostgresView(db, scope or Scope(), self._memory)

    def _current_replica(self, stack: ExitStack) -> Session | None:
        """One that lags could show what has been removed or restricted since."""
        if not self._replica or time.monotonic() < self._replica_rests_until:
            return None
        with self._primary.connection() as primary:
            latest = int(get_meta(primary, "generation"))
        try:
            with ExitStack() as attempt:
                (db := attempt.enter_context(self._replica.connection())).execute(_READING)
                if int(get_meta(db, "generation")) >= latest:
                    stack.enter_context(attempt.pop_all())
                    return db
        except StoreError as error:
            log.warning("%s The primary is read instead.", error)
            self._replica_rests_until = time.monotonic() + _REPLICA_REST
        return None

    @contextmanager
    def write(self) -> Iterator[PostgresWriter]:
        self._check_writable()
        with self._primary.connection() as db, db.raw.transaction():
            writer = PostgresWriter(db, self._primary.lock_number)
            yield writer
            writer.finish()

    @contextmanager
    def turn(self, job: str, wait: float, subjects: Collection[str] | None = None) -> Iterator[None]:
        """Advisory locks, which the database gives up by itself when their holder dies."""
        self._check_writable()
        number = self._primary.lock_number
        with self._primary.connection() as db:
            try:
                with db.raw.transaction():
                    db.execute("SELECT set_config('lock_timeout', ?, true)", [f"{max(int(wait * 1000), 1)}ms"])
                    db.execute(f"SELECT pg_advisory_lock{'' if subjects is None else '_shared'}(?)", [number(job)])
                    for subject in sorted(subjects or ()):
                        db.execute("SELECT pg_advisory_lock(?)", [number(job, subject)])
                yield
            finally:
                with suppress(psycopg.OperationalError):
                    db.execute("SELECT pg_advisory_unlock_all()")

    def tidy(self, *, thoroughly: bool = False) -> None:
        """Drops the vectors that no passage has any more, at a moment when no writer may be about to reuse one."""
        with self._primary.connection() as db, db.raw.transaction():
            is_due = db.execute("SELECT 1 FROM released_vectors LIMIT 1").fetchone()
            alone = "SELECT pg_try_advisory_xact_lock(?)", [self._primary.lock_number("writing")]
            if is_due and db.execute(*alone).fetchall() == [(True,)]:
                db.execute(
                    "WITH released AS (DELETE FROM released_vectors RETURNING key)"
                    " DELETE FROM vectors WHERE key IN (SELECT key FROM released)"
                    " AND NOT EXISTS (SELECT 1 FROM passages WHERE vector_key = vectors.key)"
                )

    def close(self) -> None:
        for database in filter(None, (self._primary, self._replica)):
            database.close()

    @contextmanager
    def _ledger_transaction(self, writes: bool) -> Iterator[Session]:
        with self._primary.connection() as db, db.raw.transaction() if writes else ExitStack():
            yield db

    def _check_writable(self) -> None:
        if not self.is_writable:
            raise StoreError(f"The index at {self.location} is read-only: it can be searched, but not changed.")
