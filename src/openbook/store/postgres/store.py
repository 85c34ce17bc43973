"""Opens an index on PostgreSQL, and hands out views of it and writers to it."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import psycopg

from openbook.errors import StoreError
from openbook.store.postgres import graph, locks, postings
from openbook.store.postgres.database import Database
from openbook.store.postgres.schema import FORMAT
from openbook.store.postgres.session import Session
from openbook.store.postgres.view import EXACT_SEARCH, PostgresView
from openbook.store.postgres.writer import PostgresWriter
from openbook.store.protocol import Scope
from openbook.store.rows import get_meta
from openbook.store.sql_ledger import SqlLedger
from openbook.store.sql_view import Memory

log = logging.getLogger("openbook")
_REPLICA_REST = 30  # Seconds before a replica that failed is tried again.


class _ThisThread(threading.local):
    turns: tuple[Session, ...] = ()


class PostgresStore:
    format, is_shared = FORMAT, True

    def __init__(self, address: str, *, create: bool = True, replica: str = "") -> None:
        self._primary = Database(address)
        self.location, self.is_writable = self._primary.location, self._primary.prepare(create=create)
        self._replica = Database(replica, self._primary.schema) if replica else None
        self._replica_rests_until = 0.0
        self._memory: Memory = {}
        self._thread = _ThisThread()
        self.ledger = SqlLedger(self._ledger_transaction)
        try:
            self._look_over()
        except BaseException:
            self.close()
            raise

    def _look_over(self) -> None:
        with self._primary.reading() as db:
            has_current_terms = postings.are_current(db)
            # A smaller index is searched without its graph.
            if db.execute("SELECT 1 FROM vectors LIMIT 1 OFFSET ?", [EXACT_SEARCH]).rowcount:
                for advice in graph.advice(db, self._primary.schema):
                    log.warning("%s", advice)
        if not has_current_terms and self.is_writable:
            self._rebuild_postings()
        elif not has_current_terms:
            log.warning(
                "The keywords of the index at %s were made by another version, so a search may miss a few words. "
                "Open it once with write access.",
                self.location,
            )

    def _rebuild_postings(self) -> None:
        """Writers wait for it, and readers see the old ones meanwhile."""
        with self._primary.transaction() as db:
            db.execute("SELECT pg_advisory_xact_lock(?)", [self._primary.lock_number("writing")])
            if not postings.are_current(db):
                if db.execute("SELECT 1 FROM passages LIMIT 1").rowcount:
                    log.info("Rebuilding the search index from the stored text.")
                postings.rebuild(db)
                PostgresWriter(db, self._primary.lock_number).finish()

    @contextmanager
    def view(self, scope: Scope | None = None) -> Iterator[PostgresView]:
        with ExitStack() as stack:
            db = (scope and self._current_replica(stack)) or stack.enter_context(self._primary.reading())
            yield PostgresView(db, scope or Scope(), self._memory)

    def _current_replica(self, stack: ExitStack) -> Session | None:
        """One that lags could show what has been removed or restricted since."""
        if not self._replica or time.monotonic() < self._replica_rests_until:
            return None
        with self._primary.reading() as primary:
            latest = int(get_meta(primary, "generation"))
        try:
            with ExitStack() as attempt:
                db = attempt.enter_context(self._replica.reading())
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
        with self._primary.transaction() as db:
            writer = PostgresWriter(db, self._primary.lock_number)
            yield writer
            writer.finish()
            self._check_turns()

    @contextmanager
    def turn(self, job: str, wait: float, subjects: Collection[str] | None = None) -> Iterator[None]:
        self._check_writable()
        with locks.holding(self._primary, job, wait, subjects) as db:
            self._thread.turns += (db,)
            try:
                yield
            finally:
                self._thread.turns = self._thread.turns[:-1]

    def _check_turns(self) -> None:
        """A turn ends with its connection, and another writer may then have changed the rules that this one read."""
        try:
            for db in self._thread.turns:
                db.script("SELECT")
        except psycopg.Error:
            raise StoreError(
                f"The connection that held the turn to write to {self.location} was cut. Try again."
            ) from None

    def tidy(self, *, thoroughly: bool = False) -> None:
        """Drops the vectors that no passage has any more, at a moment when no writer may be about to reuse one."""
        with self._primary.transaction() as db:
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

    def _ledger_transaction(self, writes: bool) -> AbstractContextManager[Session]:
        return self._primary.transaction() if writes else self._primary.reading()

    def _check_writable(self) -> None:
        if not self.is_writable:
            raise StoreError(f"The index at {self.location} is read-only: it can be searched, but not changed.")
