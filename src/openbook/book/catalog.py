"""Turns what callers add into records that can be stored, and those records back into sources."""

import logging
import os
import re
import socket
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from openbook import trust
from openbook.book.arguments import StrPath, existing_path
from openbook.errors import SourceOfflineError, UsageError
from openbook.records import Metadata
from openbook.sources import Entry, ObjectSource, Source, SqlSource, WebSource
from openbook.sources.folder import FolderSource
from openbook.store import SourceRecord

log = logging.getLogger("openbook")
DEFAULT_INTERVAL = 3600
_KINDS = {kind.kind: kind for kind in (WebSource, SqlSource, ObjectSource)}
_DATABASES = re.compile(r"(?:sqlite|postgres(?:ql)?|mysql|mariadb|mssql|oracle)[+:]")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def is_address(given: object) -> bool:
    return isinstance(given, str) and bool(re.match(r"[a-z][\w+.-]+://", given, re.IGNORECASE))


def source_from(given: StrPath | Source) -> Source:
    if not isinstance(given, str | os.PathLike):
        if not hasattr(given, "scan"):
            raise UsageError(f"A {type(given).__name__} is no source. Give each path or address by itself: add(*paths)")
        return given
    if not is_address(given):
        return FolderSource(existing_path(given))
    address = str(given)
    if _DATABASES.match(address):
        raise UsageError("A database needs a query: give --query, or add an openbook.sources.SqlSource.")
    return WebSource(address) if address.lower().startswith(("http:", "https:")) else ObjectSource(address)


def seconds_from(interval: str | float | None) -> float | None:
    if interval is None:
        return None
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", str(interval).strip().lower())
    if not found or not float(found[1]):
        raise UsageError(f"An interval is a time such as 30s, 15m, 6h or 1d, not {interval!r}.")
    return float(found[1]) * _UNITS.get(found[2], 1)


def is_due(record: SourceRecord) -> bool:
    return not record.is_local and time.time() >= (record.tried or 0) + (record.interval or DEFAULT_INTERVAL)


def check_queries(added: Iterable[Source], known: Iterable[SourceRecord]) -> None:
    """Two queries of one table get the same name. Only a name that was given outright says that one is to go."""
    queries = {record.location: record.options.get("query", "").split() for record in known}
    for source in (source for source in added if isinstance(source, SqlSource)):
        query = source.options["query"].split()
        if queries.get(source.location, query) != query:
            if not source.is_named:
                raise UsageError(
                    f"{source.location} is read with another query. To keep both, give this one a --name of its "
                    f"own. To replace the other and its documents, give --name {source.options['name']}"
                )
            log.warning("This query replaces the earlier one of %s.", source.location)
        queries[source.location] = query


@dataclass(frozen=True)
class _Refused:
    location: str
    reason: str

    def scan(self) -> Iterator[Entry]:
        raise SourceOfflineError(self.reason)

    def read(self, entry: Entry) -> bytes:
        raise SourceOfflineError(self.location)


class Catalog:
    def __init__(self) -> None:
        self._objects: dict[str, Source] = {}  # A caller's own sources exist only in this process.

    def record(self, source: Source, metadata: Metadata, interval: float | None) -> SourceRecord:
        if type(source) is FolderSource:
            return SourceRecord(source.location, "folder", metadata=metadata, host=socket.gethostname())
        if not isinstance(source, WebSource | SqlSource | ObjectSource) or type(source) not in _KINDS.values():
            self._objects[source.location] = source
            return SourceRecord(source.location, "python", metadata=metadata, interval=interval)
        if source.uses_credentials:
            trust.grant(_subject(source))
        return SourceRecord(source.location, source.kind, source.options, metadata, interval=interval)

    def revive(self, record: SourceRecord) -> Source | None:
        if record.is_local:
            return FolderSource(record.location) if record.is_here else None
        if record.kind not in _KINDS:
            return self._objects.get(record.location)
        try:
            source = _KINDS[record.kind](**record.options)
        except UsageError:  # An earlier release took more addresses.
            return _Refused(record.location, "its address holds a password; remove it, and add it with a variable")
        if source.uses_credentials and not trust.is_granted(_subject(source)):
            reason = "it uses your credentials, but was added by another user or machine; add it again to agree"
            return _Refused(record.location, reason)
        return source


def _subject(source: WebSource | SqlSource | ObjectSource) -> str:
    return f"source {source.options['address']} {source.options.get('query', '')}"
