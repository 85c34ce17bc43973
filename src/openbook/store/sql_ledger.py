"""The ledger's statements, for both stores."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from openbook.store.protocol import LedgerEntry
from openbook.store.rows import decoding
from openbook.store.sql import Connection


class SqlLedger:
    def __init__(self, transaction: Callable[[bool], AbstractContextManager[Connection | None]]) -> None:
        """`transaction` is told whether it is for writing. For reading, it gives None if there is no ledger yet."""
        self._transaction = transaction

    def put(self, kind: str, key: str, record: Mapping[str, Any], *, owner: str = "", keep: int | None = None) -> None:
        with self._transaction(True) as db:
            assert db
            db.execute(
                "INSERT INTO entries (kind, key, owner, record) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (kind, key) DO UPDATE SET owner = excluded.owner, record = excluded.record",
                (kind, key, owner, json.dumps(record)),
            )
            if keep:
                newest_surplus = "SELECT id FROM entries WHERE kind = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
                db.execute(f"DELETE FROM entries WHERE kind = ? AND id <= ({newest_surplus})", (kind, kind, keep))

    def get(self, kind: str, key: str, owner: str | None = None) -> dict[str, Any] | None:
        found = self._select(1, kind=kind, key=key, owner=owner)
        return found[0].record if found else None

    def entries(self, kind: str | None = None, owner: str | None = None, most: int | None = None) -> list[LedgerEntry]:
        return self._select(most, kind=kind, owner=owner)

    def delete(self, kind: str, key: str | None = None, owner: str | None = None) -> int:
        condition, values = _matching(kind=kind, key=key, owner=owner)
        with self._transaction(True) as db:
            assert db
            [count] = db.execute(f"SELECT count(*) FROM entries WHERE {condition}", values).fetchone()
            db.execute(f"DELETE FROM entries WHERE {condition}", values)
        return int(count)

    def _select(self, most: int | None, **wanted: str | None) -> list[LedgerEntry]:
        condition, values = _matching(**wanted)
        statement = f"SELECT kind, key, owner, record FROM entries WHERE {condition} ORDER BY id DESC LIMIT ?"
        with self._transaction(False) as db:
            found = list(db.execute(statement, (*values, min(most or 2**62, 2**62)))) if db else []
            return [LedgerEntry(kind, key, owner, decoding(json.loads)(record)) for kind, key, owner, record in found]


def _matching(**wanted: str | None) -> tuple[str, list[str]]:
    given = {column: value for column, value in wanted.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "TRUE", list(given.values())
