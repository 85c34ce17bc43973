"""The writers' turns: advisory locks that last for one transaction, so that they end with a holder that dies."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from openbook.errors import BusyError
from openbook.store.postgres.database import Database
from openbook.store.postgres.session import Session

_LONGEST_PAUSE = 0.2  # seconds
# A turn may last for hours, and holds back no vacuuming. PostgreSQL 17 is the first to have this limit.
_UNLIMITED = """SELECT set_config('transaction_timeout', '0', true)
    WHERE current_setting('transaction_timeout', true) != '0'"""


@contextmanager
def holding(database: Database, job: str, wait: float, subjects: Collection[str] | None) -> Iterator[Session]:
    """Writers wait without a connection. Behind a pooler, they could else take all that the holder needs to finish."""
    deadline, pause = time.monotonic() + wait, 0.005
    while True:
        with database.transaction() as db:
            db.script(_UNLIMITED)
            if subjects is None:
                is_held = _take_all(database, db, job, deadline - time.monotonic())
            else:
                is_held = _take_some(database, db, job, subjects)
            if is_held:
                yield db
                return
        if time.monotonic() >= deadline:
            raise BusyError(f"The index at {database.location} is being written by another process.")
        time.sleep(pause := min(2 * pause, _LONGEST_PAUSE))


def _take_all(database: Database, db: Session, job: str, wait: float) -> bool:
    """One writer at a time does wait in the database's queue, so that a stream of others cannot put off a new rule."""
    if not _is_true(db, f"pg_try_advisory_xact_lock({database.lock_number('queue', job)})"):
        return False
    patience = max(int(wait * 1000), 1)
    db.script(f"SET LOCAL lock_timeout = {patience}; SELECT pg_advisory_xact_lock({database.lock_number(job)})")
    return True


def _take_some(database: Database, db: Session, job: str, subjects: Collection[str]) -> bool:
    # In order, and no further than the first that is taken, so that of two writers one gets them all.
    own = (f"pg_try_advisory_xact_lock({database.lock_number(job, subject)})" for subject in sorted(subjects))
    return _is_true(db, " AND ".join([f"pg_try_advisory_xact_lock_shared({database.lock_number(job)})", *own]))


def _is_true(db: Session, condition: str) -> bool:
    return db.script(f"SELECT {condition}").fetchall() == [(True,)]
