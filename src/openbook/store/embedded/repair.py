"""Notices when the derived tables no longer fit the text, and makes them anew from it."""

import sqlite3

from openbook.language import terms
from openbook.store.embedded.schema import DERIVED
from openbook.store.rows import get_meta, set_meta


def _seal(db: sqlite3.Connection) -> str:
    """Cheap to compute, and differs if the analyzer does, or if anything but a writer has cut those tables."""
    slabs = [
        db.execute(f"SELECT count(*), total(length(data)) FROM {t}_slabs").fetchone() for t in ("roster", "vector")
    ]
    return repr((terms.VERSION, slabs, db.execute("SELECT segment, term FROM postings LIMIT 1").fetchone()))


def seal(db: sqlite3.Connection) -> None:
    set_meta(db, "seal", _seal(db))


def is_sealed(db: sqlite3.Connection) -> bool:
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
    return tables >= DERIVED.keys() and get_meta(db, "seal") == _seal(db)


def clear_derived(db: sqlite3.Connection) -> None:
    """Vectors are slow to make, so their sound slabs stay."""
    for table, columns in DERIVED.items():
        if table != "vector_slabs":
            db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
    db.execute("DELETE FROM vector_slabs WHERE length(data) % ?", (get_meta(db, "dimensions"),))
