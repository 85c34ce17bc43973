"""Opens the embedded index, and hands out views of it and writers to it."""

import logging
import os
import sqlite3
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from openbook.errors import BusyError, DamagedError, StoreError
from openbook.settings import INDEX_FILE
from openbook.store.embedded import repair
from openbook.store.embedded.caches import Caches
from openbook.store.embedded.database import Database, make_folder
from openbook.store.embedded.dialect import add_functions
from openbook.store.embedded.erasing import Eraser
from openbook.store.embedded.ledger import LedgerFile
from openbook.store.embedded.moving import find_home, settle
from openbook.store.embedded.schema import BY_SOURCE, FORMAT
from openbook.store.embedded.view import EmbeddedView
from openbook.store.embedded.writer import EmbeddedWriter
from openbook.store.protocol import Scope
from openbook.store.rows import get_meta
from openbook.store.sql_ledger import SqlLedger

log = logging.getLogger("openbook")


class EmbeddedStore:
    format, is_shared = FORMAT, False

    def __init__(self, folder: Path, *, create: bool = True) -> None:
        folder = folder.expanduser().resolve()
        self._database = Database(folder, create=create)
        self.location, self.is_writable = str(folder), self._database.is_writable
        self._caches = Caches()
        self._eraser = Eraser(self._database)
        self._ledger_file = LedgerFile(self._database)
        self.ledger = SqlLedger(self._ledger_file.transaction)
        with self._database.reading() as db:
            self._home = find_home(db, folder.parent)
            is_current = repair.is_sealed(db) and not self._database.is_outdated
            has_moved = get_meta(db, "home") != str(self._home.folder)
        if not is_current and not self.is_writable:
            log.warning("The index at %s is read from an updated copy. Open it once with write access.", folder)
        if not is_current or (has_moved and self.is_writable):
            with ExitStack() if self.is_writable else self._database.private_copy():
                self._database.migrate()
                with self.write():
                    pass

    @contextmanager
    def view(self, scope: Scope | None = None) -> Iterator[EmbeddedView]:
        with self._mending(), self._database.reading() as db:
            add_functions(db, self._home)
            yield EmbeddedView(db, scope or Scope(), self._home, self._caches)

    @contextmanager
    def _mending(self) -> Iterator[None]:
        try:
            yield
        except DamagedError as error:
            with self._database.writing() as db:
                self._rebuild(db)
            raise DamagedError(f"{error} It has been rebuilt from the stored text; try again.") from error

    def _rebuild(self, db: sqlite3.Connection) -> None:
        if db.execute("SELECT 1 FROM passages").fetchone():
            log.info("Rebuilding the search index from the stored text.")
        repair.clear_derived(db)
        writer = EmbeddedWriter(db, self._home)
        writer.rebuild()
        writer.finish()
        repair.seal(db)

    @contextmanager
    def write(self) -> Iterator[EmbeddedWriter]:
        with self._mending(), self._database.writing() as db:
            if not repair.is_sealed(db):
                self._rebuild(db)
            db.execute(BY_SOURCE)
            settle(db, self._home)
            writer = EmbeddedWriter(db, self._home)
            yield writer
            writer.finish()
            repair.seal(db)

    @contextmanager
    def turn(self, job: str, wait: float, subjects: Collection[str] | None = None) -> Iterator[None]:
        from filelock import FileLock, Timeout

        self._database.check_writable()
        note = Path(f"{self._database.file}.{job}-holder")
        lock = FileLock(f"{self._database.file}.{job}-lock", mode=0o600)
        with ExitStack() as held:
            with self._database.plain_errors():
                try:
                    try:
                        held.enter_context(lock.acquire(timeout=min(wait, 1), poll_interval=0.01))
                    except Timeout:
                        if wait > 5:
                            log.warning("Waiting for %s, which is writing to the index.", _holder(note))
                        held.enter_context(lock.acquire(timeout=max(wait - 1, 0)))
                except Timeout:
                    raise BusyError(f"The index at {self.location} is being written by {_holder(note)}.") from None
            with suppress(OSError):  # On a full disk, the turn may be needed to free some space.
                note.touch(mode=0o600)
                note.write_text(f"process {os.getpid()} ({Path(sys.argv[0]).name}, since {time.strftime('%X')})")
            yield

    def tidy(self, *, thoroughly: bool = False) -> None:
        self._eraser.erase(thoroughly=thoroughly)

    def copy_to(self, location: str) -> None:
        folder = Path(location).expanduser().resolve()
        if (folder / INDEX_FILE).exists():
            raise StoreError(f"There is an index at {folder} already. Name a new folder.")
        partial = folder / f"{INDEX_FILE}.partial"
        with self._database.connection() as db, self._database.plain_errors(folder):
            make_folder(folder)
            partial.unlink(missing_ok=True)
            partial.touch(mode=0o600)
            db.execute("VACUUM INTO ?", (str(partial),))
            with closing(sqlite3.connect(partial)) as copy:
                copy.execute("PRAGMA journal_mode = WAL")
            self._ledger_file.copy_to(folder)
            partial.rename(folder / INDEX_FILE)

    def close(self) -> None:
        if self._eraser.has_put_off:
            self._eraser.rest_no_more()
            with suppress(StoreError), self.turn("text", wait=0):  # Whoever has the turn will tidy up.
                self.tidy()
        self._ledger_file.close()
        self._database.close()
        self._caches = Caches()


def _holder(note: Path) -> str:
    with suppress(OSError):
        return note.read_text() or "another process"
    return "another process"
