"""The rows of a SQL query, each a document."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openbook.errors import SourceOfflineError
from openbook.settings import install_command
from openbook.sources import secrets
from openbook.sources.folder import digest_of
from openbook.sources.protocol import Entry, Unreadable
from openbook.sources.spool import Spool

_SQLITE = "sqlite:///"
_PATIENCE = 600  # seconds
# PostgreSQL's last for one transaction: a pooler refuses settings at the start, and hands later ones to other clients.
_PRECAUTIONS = {
    "sqlite": ["PRAGMA query_only = ON"],
    "postgresql": [
        "SET TRANSACTION READ ONLY",
        f"SELECT set_config(name, '{_PATIENCE}s', true) FROM pg_settings"
        " WHERE name = 'statement_timeout' AND source != 'client'",
    ],
}


class SqlSource:
    """The query gives the columns `id` and `text`, and perhaps `title` and `allow`. Its others are metadata."""

    kind = "sql"
    uses_credentials = True

    def __init__(self, address: str, query: str, name: str | None = None) -> None:
        """`name` tells two queries of one database apart. It is the query's first table, unless given."""
        if "://" not in address:
            address = _SQLITE + address
        secrets.check_has_no_secret(address)
        if address.startswith(_SQLITE):
            address = _SQLITE + str(Path(address.removeprefix(_SQLITE)).resolve())
        table = re.search(r'\bfrom\s+["`]?([\w.]+)', query, re.IGNORECASE)
        self._address, self._query, self._name = address, query, name or (table[1] if table else "rows")
        self.location = f"{re.sub(r'//[^/]*@', '//', address, count=1).partition('?')[0]}#{self._name}"
        self.is_named, self._texts = bool(name), Spool()

    @property
    def options(self) -> dict[str, Any]:
        return {"address": self._address, "query": self._query, "name": self._name}

    def scan(self) -> Iterator[Entry | Unreadable]:
        self._texts, without_id = Spool(), 0
        for row in self._rows():
            key = row.pop("id")
            name = f"{self.location}/{' '.join(str(key).split())}"
            if key is None:
                without_id += 1
            elif name in self._texts:
                raise SourceOfflineError(f"the query gives two rows with the id {key}")
            else:
                yield self._entry(name, row)
        if without_id:
            yield Unreadable(self.location, f"has rows without an id ({without_id:,}), which were left out")

    def read(self, entry: Entry) -> bytes:
        return self._texts[entry.name]

    def _entry(self, name: str, row: dict[str, Any]) -> Entry:
        text = row.pop("text")
        body = bytes(text) if isinstance(text, bytes | memoryview) else ("" if text is None else str(text)).encode()
        title = " ".join(str(row.get("title") or "").split())
        self._texts[name] = data = f"# {title}\n\n".encode() + body if title and isinstance(text, str | None) else body
        version = digest_of(data + repr(row).encode())
        allow = _principals(row.pop("allow")) if "allow" in row else None
        return Entry(name, version, len(data), "/row.md", row, allow)

    def _rows(self) -> Iterator[dict[str, Any]]:
        try:
            import sqlalchemy
        except ImportError:
            raise SourceOfflineError(f"SQL sources need an extra; run: {install_command('sql')}") from None

        address = re.sub(r"^postgres\b", "postgresql", secrets.expanded(self._address))
        if address.startswith(_SQLITE):  # Left to itself, SQLite makes an empty database where none is.
            address = f"{_SQLITE}{Path(address.removeprefix(_SQLITE)).as_uri()}?mode=ro&uri=true"
        try:
            url = sqlalchemy.make_url(address)
            if url.get_driver_name().startswith("psycopg"):
                url = url.set(query={"connect_timeout": "10", **url.query})
            with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
                for statement in _PRECAUTIONS.get(url.get_backend_name(), ()):
                    connection.exec_driver_sql(statement)
                running = connection.execution_options(stream_results=True, no_parameters=True)
                result = running.exec_driver_sql(self._query)
                columns = _checked([column.lower() for column in result.keys()])  # noqa: SIM118
                yield from (dict(zip(columns, row, strict=True)) for row in result)
        except ImportError as error:
            raise SourceOfflineError(
                f"its driver is missing ({error}); for PostgreSQL, run: {install_command('postgres')}"
            ) from None
        except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
            raise SourceOfflineError(secrets.cause_of(getattr(error, "orig", None) or error, self._address)) from None


def _checked(columns: list[str]) -> list[str]:
    if not {"id", "text"} <= set(columns) or len(set(columns)) < len(columns):
        raise SourceOfflineError(
            f"the query must give one `id` and one `text` column (use AS), but gives {', '.join(columns)}"
        )
    return columns


def _principals(value: Any) -> list[str] | None:
    """An empty value may come of a failed join, so it means the owner alone. Everyone is written *."""
    names = value if isinstance(value, list | tuple) else re.split(r"[,;]", str(value or "").strip("[]{}"))
    found = [stripped for name in names if (stripped := str(name or "").strip().strip('"'))]
    return None if "*" in found else found
