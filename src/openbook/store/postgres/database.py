"""A pool of connections to one index, and the database's errors in plain words.

A pooler may give each transaction another server connection, so no setting or lock here outlasts one.
"""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from openbook.errors import BusyError, NotFoundError, StoreError, UsageError
from openbook.store.postgres.graph import version_from
from openbook.store.postgres.schema import FORMAT, MIGRATIONS, number_of
from openbook.store.postgres.session import Pulse, Session

_MOST_CONNECTIONS = 40
_WAIT = 5  # Seconds, for a connection.
_LEAST_PGVECTOR = (0, 8)  # The first that goes on searching when a filter drops the nearest vectors.
_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_PARTS = re.compile(r"(\w+://)(?:([^:@/?]*)(?::([^@/?]*))?@)?([^@?]*)(?:\?([^@]*))?")

logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())  # It tells of each attempt, where one error does.


class Postgres:
    is_text_among = "= ANY (ARRAY(SELECT jsonb_array_elements_text(?::jsonb)))"
    is_number_among = "= ANY (translate(?, '[]', '{}')::bigint[])"
    is_unlocked = """NOT EXISTS (
        SELECT 1 FROM jsonb_array_elements(locks::jsonb) AS lock
        WHERE NOT jsonb_exists_any(lock, ARRAY(SELECT jsonb_array_elements_text(?::jsonb))))"""
    path_matches = "documents.name ~ ?"


class _ThisThread(threading.local):
    reading: Session | None = None


class Database:
    def __init__(self, address: str, schema: str | None = None) -> None:
        if not (parts := _PARTS.fullmatch(address)):
            raise UsageError("That address is not valid. Write @ as %40, / as %2F and ? as %3F, or use PGPASSWORD.")
        scheme, user, password, place, query = parts.groups()
        options = dict(pair.partition("=")[::2] for pair in (query or "").split("&") if pair)
        if not re.fullmatch(r"[a-z0-9_-]{0,40}", name := options.pop("index", "")):
            raise UsageError("An index's name has up to 40 small letters, digits, dashes and underscores.")
        self.schema = schema or "openbook" + (f"_{name}" if name else "")
        self.location = f"{scheme}{f'{user}@' if user else ''}{place}{f'?index={name}' if name else ''}"
        self._secrets = [
            spelling
            for secret in (password, options.get("password"))
            if secret
            for spelling in (secret, unquote(secret))
        ]
        rest = "&".join(f"{key}={value}" for key, value in options.items())
        try:
            given = conninfo_to_dict(address.partition("?")[0] + (f"?{rest}" if rest else ""))
        except psycopg.Error as error:
            raise UsageError(f"The address {self.location} is not valid: {self._cause(error)}.") from None
        # A plan that is kept would not fit the next query's terms, of which one may be in a million passages.
        self._options: dict[str, Any] = {"connect_timeout": _WAIT, "application_name": "openbook", **given}
        self._options |= {"autocommit": True, "prepare_threshold": None, "client_encoding": "UTF8"}
        self._pool: ConnectionPool[Any] = ConnectionPool(
            kwargs=self._options, min_size=1, max_size=_MOST_CONNECTIONS, open=False, timeout=_WAIT,
            reconnect_timeout=_WAIT, check=self._check,
        )  # fmt: skip
        self._pulse, self._thread = Pulse(), _ThisThread()
        # Compiling a query takes longer than running it.
        self._settings = f"""SET LOCAL jit = off; SELECT set_config('search_path', concat_ws(', ', '"{self.schema}"',
            (SELECT extnamespace::regnamespace FROM pg_catalog.pg_extension WHERE extname = 'vector')), true)"""

    def prepare(self, *, create: bool) -> bool:
        """Migrates the index if need be. Returns whether it can be written to."""
        with self.plain_errors(), psycopg.connect(**self._options) as raw:
            db = Session(raw)
            is_writable = db.execute("SHOW transaction_read_only").fetchall() == [("off",)]
            if (found := self._format(db)) < FORMAT:
                if not found and not create:
                    raise NotFoundError(f"There is no index at {self.location}. Start one with: openbook add FOLDER")
                try:
                    self._migrate(db)
                except errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction:
                    if not found:
                        raise
                    raise StoreError(
                        f"The index at {self.location} has format {found}, and must be brought to {FORMAT}. "
                        "Open it once as the owner of its tables."
                    ) from None
            may_write = db.execute("SELECT has_table_privilege(?, 'INSERT')", [f'"{self.schema}".documents']).fetchall()
        return is_writable and may_write == [(True,)]

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A read within a read shares its snapshot. With a connection each, searches could use up a pool and stall."""
        if self._thread.reading:
            with self.plain_errors():
                yield self._thread.reading
            return
        with self._begun(_READING) as db:
            self._thread.reading = db
            try:
                yield db
            finally:
                self._thread.reading = None

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        self._thread.reading = None  # What is read from here on must not be older than this.
        with self._begun(_WRITING) as db:
            yield db

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Session]:
        with self.plain_errors():
            self._pool.open()
            with self._pool.connection() as raw, self._pulse.keeping(db := Session(raw)):
                db.script(f"{begin}; {self._settings}")
                yield db
                db.script("COMMIT")  # The pool's own says nothing if the connection is known to be lost.

    def close(self) -> None:
        self._pool.close()

    def lock_number(self, *names: str) -> int:
        return number_of(repr((self.schema, *names)))

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except PoolClosed:
            raise StoreError(f"The index at {self.location} has been closed.") from None
        except PoolTimeout:
            raise self._no_connection() from None
        except errors.LockNotAvailable, errors.DeadlockDetected:
            raise BusyError(f"The index at {self.location} is being written by another process.") from None
        except errors.ProgramLimitExceeded:
            raise UsageError("A document's name or a rule is too long for PostgreSQL: over 2,600 bytes.") from None
        except errors.InvalidRegularExpression:
            raise UsageError("A filter on the path is not a valid glob, or is too complex.") from None
        except psycopg.Error as error:
            cause = self._cause(error)
            if cause == "query_wait_timeout":  # PgBouncer's words.
                raise self._no_connection() from None
            is_login = "authentication" in cause or "password" in cause
            remedy = (
                " Check the user and the password." if is_login else " Is it running?" if "refused" in cause else ""
            )
            raise StoreError(f"Cannot use the index at {self.location}: {cause}.{remedy}") from None

    def _no_connection(self) -> BusyError:
        return BusyError(
            f"The database at {self.location} gives no connection: it is down or busy, or its pool is too small."
        )

    def _cause(self, error: Exception) -> str:
        cause = str(error).strip().partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
        for secret in self._secrets:
            cause = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", "***", cause)
        return cause[:300]

    def _check(self, raw: psycopg.Connection[Any]) -> None:
        try:
            ConnectionPool.check_connection(raw)
        except psycopg.Error:
            self._pool.drain()  # After a restart they are all dead, and the pool would pause after each.
            raise

    def _format(self, db: Session) -> int:
        # Not to_regclass, whose cache may not know yet what the last holder of the migration's lock has made.
        if not db.execute(
            "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'meta'", [self.schema]
        ).rowcount:
            return 0
        [(found,)] = db.execute(f"""SELECT value::integer FROM "{self.schema}".meta WHERE key = 'format'""")
        if found > FORMAT:
            raise StoreError(
                f"The index at {self.location} has format {found}, which is newer than this openbook reads ({FORMAT}). "
                "Upgrade openbook."
            )
        return int(found)

    def _migrate(self, db: Session) -> None:
        db.script(f"{_WRITING}; SELECT pg_advisory_xact_lock({number_of('openbook migration')})")
        found = self._format(db)
        self._install_pgvector(db)
        if not db.execute("SELECT 1 FROM pg_namespace WHERE nspname = ?", [self.schema]).rowcount:
            db.execute(f'CREATE SCHEMA "{self.schema}"')
        db.script(self._settings)
        for script in MIGRATIONS[found:]:
            db.script(script)
        db.execute("DELETE FROM meta WHERE key = 'format'")
        db.execute("INSERT INTO meta VALUES ('format', ?)", [str(FORMAT)])
        db.raw.commit()

    def _install_pgvector(self, db: Session) -> None:
        try:
            db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        except errors.InsufficientPrivilege, errors.FeatureNotSupported, errors.UndefinedFile:
            raise StoreError(
                f"The database at {self.location} lacks pgvector. "
                "Install it on that server, and have an administrator run: CREATE EXTENSION vector"
            ) from None
        [(found,)] = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        if version_from(found) < _LEAST_PGVECTOR:
            raise StoreError(f"The database at {self.location} has pgvector {found}. Upgrade it to 0.8.4 or newer.")
