"""Tells a sync's renames and copies from its new documents."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath

from openbook.sources.folder import inode_of
from openbook.store import StoredDocument
from openbook.store.protocol import Known


class Lineage:
    def __init__(self, vanished: Mapping[str, Known]) -> None:
        self._vanished = vanished
        self._first: dict[str, StoredDocument] = {}
        self._taken: set[str] = set()

    def twins(self, document: StoredDocument, stored: Iterable[StoredDocument]) -> list[StoredDocument]:
        """The files that a new one's bytes may have come from. This sync's own may not be stored yet."""
        first = self._first.setdefault(document.digest, document)
        return [*stored] if first is document else [*stored, first]

    def former_name(self, document: StoredDocument, twins: Iterable[StoredDocument]) -> StoredDocument | None:
        """The vanished twin that this document is a rename of. Each is given out once."""
        gone = [twin for twin in twins if twin.name in self._vanished and twin.name not in self._taken]
        inode, file = inode_of(document.version), PurePath(document.name).name
        former = min(gone, key=lambda t: (inode_of(t.version) != inode, PurePath(t.name).name != file), default=None)
        if former:
            self._taken.add(former.name)
        return former
