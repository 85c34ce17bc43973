"""The SQLite file: creating it, transactions on it, and its errors in plain words."""

import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from openbook.errors import BusyError, NotFoundError, StoreError
from openbook.settings import INDEX_FILE
from openbook.store.embedded.schema import APPLICATION_ID, FORMAT, MIGRATIONS
from openbook.store.rows import RESTORE


def make_folder(folder: Path) -> None:
    """A folder for an index: closed to other users, and to git."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(not child.name.startswith((INDEX_FILE, ".")) for child in folder.iterdir()):
        raise StoreError(f"{folder} holds other files, and is not an openbook index. Name an empty or a new folder.")
    folder.chmod(0o700)
    with (folder / ".gitignore").open("a") as ignore:
        ignore.write("*\n")


def create_file(file: Path, script: str) -> None:
    """Unless another process has, meanwhile."""
    with _format_lock(file):
        if not file.exists():
            for left in file.parent.glob(f"{file.name}.new*"):
                left.unlink()
            (partial := Path(f"{file}.new")).touch(mode=0o600)  # SQLite gives its side files the same mode.
            with closing(sqlite3.connect(partial)) as db:
                db.executescript(script)
            partial.rename(file)


def _format_lock(file: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(f"{file.parent / INDEX_FILE}.format-lock", mode=0o600)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: Exception) -> bool:
    signs = ("Could not decode", "malformed", "no such table", "no such column", "unsupported file format")
    is_garbled = isinstance(error, UnicodeDecodeError) or str(error).startswith(signs)
    return is_garbled or _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    BUSY_SECONDS = 600

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder, self.file = folder, folder / INDEX_FILE
        self._idle: list[sqlite3.Connection] = []
        self._guard = threading.Lock()
        self._is_closed = False
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        with self.plain_errors():
            if not self.file.exists():
                self._create(is_wanted=create)
            self._identity, self._opened = self.file.stat(), self.file
            self.is_writable = os.access(folder, os.W_OK) and os.access(self.file, os.W_OK)
            # SQLite would take an empty file for a new database, and delete the log that may hold its last changes.
            if not self._identity.st_size or not (found := self._format()):
                raise StoreError(f"The index at {folder} is damaged: {INDEX_FILE} holds nothing of it. {RESTORE}")
        self.is_outdated = found < FORMAT

    def _create(self, *, is_wanted: bool) -> None:
        """It gets its name when it is whole, so that no crash leaves what looks like damage."""
        if any(Path(f"{self.file}{end}").exists() for end in (".ledger", "-wal")) and not self.file.exists():
            raise StoreError(f"The index at {self.folder} is damaged: {INDEX_FILE} is missing. {RESTORE}")
        if not is_wanted:
            raise NotFoundError(f"There is no index at {self.folder}. Start one with: openbook add FOLDER")
        make_folder(self.folder)
        pragmas = f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {APPLICATION_ID}"
        tables = f"BEGIN; {';'.join(MIGRATIONS)}; PRAGMA user_version = {FORMAT}; COMMIT"
        create_file(self.file, f"{pragmas}; {tables}; PRAGMA journal_mode = WAL")

    def migrate(self) -> None:
        with _format_lock(self._opened), self.connection() as db:
            done = self._check_format(db)
            for number, script in enumerate(MIGRATIONS[done:], done + 1):
                db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")

    @contextmanager
    def private_copy(self) -> Iterator[None]:
        """From now on a read-only index is read from a copy, which can be written to within this block."""
        with self.connection() as db:
            self._copy, self._copied_at = tempfile.TemporaryDirectory(prefix="openbook-"), self._last_change()
            with closing(sqlite3.connect(copy := Path(self._copy.name, INDEX_FILE))) as target:
                db.backup(target)
        self._opened, self.is_writable = copy, True
        try:
            yield
        finally:
            self.is_writable = False
            self._close_idle()

    def _last_change(self) -> int:
        return max(file.stat().st_mtime_ns for file in (self.file, Path(f"{self.file}-wal")) if file.exists())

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
                if self._copy and self._last_change() != self._copied_at:
                    raise StoreError(f"The index at {self.folder} has changed since it was copied. Open it again.")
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
        self._is_closed = True
        self._close_idle()
        if self._copy:
            self._copy.cleanup()

    def _close_idle(self) -> None:
        with self._guard:
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def plain_errors(self, folder: Path | None = None) -> Iterator[None]:
        folder = folder or self.folder
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot use the index at {folder}: {error.strerror or error}.") from error
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if is_damage(error):  # SQLite's own message may quote a row.
                raise StoreError(f"The index at {folder} is damaged. {RESTORE}") from error
            if (code := _code(error)) == sqlite3.SQLITE_BUSY:
                raise BusyError(f"Another process has long been writing to {folder}. Try again.") from error
            remedy = {
                sqlite3.SQLITE_FULL: "Free some disk space, and sync again. Nothing is lost.",
                sqlite3.SQLITE_IOERR: "If the disk is full, free some space, and sync again.",
            }.get(code, "")
            raise StoreError(f"Cannot use the index at {folder}: {error}. {remedy}".strip()) from error

    def _connect(self) -> sqlite3.Connection:
        # Without a log file beside it, SQLite can read from a read-only folder only if told that nothing changes.
        has_log = Path(f"{self._opened}-wal").exists()
        mode = "mode=rw" if self.is_writable else "mode=ro" if has_log else "immutable=1"
        uri = f"{self._opened.as_uri()}?{mode}"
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
