"""The SQLite file: creating it, transactions on it, and its errors in plain words."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from openbook.errors import BusyError, NotFoundError, StoreError
from openbook.settings import INDEX_FILE
from openbook.store.embedded.schema import APPLICATION_ID, FORMAT, MIGRATIONS


def make_folder(folder: Path) -> None:
    """A folder for an index: closed to other users, and to git."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(not child.name.startswith((INDEX_FILE, ".")) for child in folder.iterdir()):
        raise StoreError(f"{folder} holds other files, and is not an openbook index. Name an empty or a new folder.")
    folder.chmod(0o700)
    with (folder / ".gitignore").open("a") as ignore:
        ignore.write("*\n")


class Database:
    BUSY_SECONDS = 600

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder, self.file = folder, folder / INDEX_FILE
        self._idle: list[sqlite3.Connection] = []
        self._guard = threading.Lock()
        self._is_closed = False
        with self.plain_errors():
            if not self.file.exists():
                if not create:
                    raise NotFoundError(f"There is no index at {folder}. Start one with: openbook add FOLDER")
                make_folder(folder)
                self.file.touch(mode=0o600)  # SQLite gives its side files the same mode.
            self._identity = self.file.stat()
            self.is_writable = os.access(folder, os.W_OK) and os.access(self.file, os.W_OK)
            if self._format() < FORMAT:
                self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self.connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        self.check_writable()
        with self.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            self._check_format(db)
            yield db
            db.execute("COMMIT")

    def check_writable(self) -> None:
        if not self.is_writable:
            raise StoreError(f"The index at {self.folder} is read-only: it can be searched, but not changed.")

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self.plain_errors():
            with self._guard:
                if self._is_closed:
                    raise StoreError(f"The index at {self.folder} has been closed.")
                # An open connection would go on reading, and writing, the file that was there before.
                if not (self.file.exists() and os.path.samestat(self.file.stat(), self._identity)):
                    raise StoreError(f"The index at {self.folder} was moved, removed or replaced. Open it again.")
                db = self._idle.pop() if self._idle else None
            db = db or self._connect()
            try:
                yield db
            finally:
                db.rollback()
                with self._guard:
                    # An immutable connection would never notice what the index's owner writes.
                    if self._is_closed or not self.is_writable:
                        db.close()
                    else:
                        self._idle.append(db)

    def close(self) -> None:
        with self._guard:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def plain_errors(self, folder: Path | None = None) -> Iterator[None]:
        folder = folder or self.folder
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot use the index at {folder}: {error.strerror or error}.") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise BusyError(f"Another process has long been writing to {folder}. Try again.") from error
            remedy = {
                sqlite3.SQLITE_FULL: "Free some disk space, and sync again. Nothing is lost.",
                sqlite3.SQLITE_IOERR: "If the disk is full, free some space, and sync again.",
                sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or move it away and add the sources again.",
                sqlite3.SQLITE_NOTADB: "Restore it from a backup, or move it away and add the sources again.",
            }.get(code, "")
            raise StoreError(f"Cannot use the index at {folder}: {error}. {remedy}".strip()) from error

    def _connect(self) -> sqlite3.Connection:
        # Without a log file beside it, SQLite can read from a read-only folder only if told that nothing changes.
        has_log = Path(f"{self.file}-wal").exists()
        mode = "mode=rw" if self.is_writable else "mode=ro" if has_log else "immutable=1"
        uri = f"{self.file.as_uri()}?{mode}"
        db = sqlite3.connect(uri, timeout=self.BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        db.executescript(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000;"
            "PRAGMA journal_size_limit = 0; PRAGMA trusted_schema = OFF"
        )
        return db

    def _format(self) -> int:
        with self.reading() as db:
            return self._check_format(db)

    def _check_format(self, db: sqlite3.Connection) -> int:
        found: int = db.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise StoreError(
                f"The index at {self.folder} has format {found}, which is newer than this openbook reads ({FORMAT}). "
                "Upgrade openbook."
            )
        return found

    def _migrate(self) -> None:
        from filelock import FileLock

        self.check_writable()
        # SQLite does not wait its turn to change the journal mode, so two creators must not meet there.
        with FileLock(f"{self.file}.format-lock", mode=0o600), closing(self._connect()) as db:
            done = self._check_format(db)
            if not done:
                db.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {APPLICATION_ID}")
                db.executescript("PRAGMA journal_mode = WAL")
            for number, script in enumerate(MIGRATIONS[done:], done + 1):
                db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
