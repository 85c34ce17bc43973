"""Tells a sync's renames and copies from its new documents."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath

from openbook.sources.folder import inode_of
from openbook.store import Store, StoredDocument
from openbook.store.protocol import Known


class StoredDocuments:
    """Looks up what a job's name and bytes are in the index. A large job is spared the look-ups that would fail."""

    def __init__(self, store: Store, *, is_large_job: bool) -> None:
        self._store = store
        self._known: set[str] | None = None
        if is_large_job:
            with store.view() as view:
                self._known = {*view.names(), *view.digests()}

    def document(self, name: str) -> StoredDocument | None:
        if self._known is not None and name not in self._known:
            return None
        with self._store.view() as view:
            return view.document(name)

    def twins(self, digest: str) -> list[StoredDocument]:
        if self._known is not None and digest not in self._known:
            self._known.add(digest)
            return []
        with self._store.view() as view:
            return [twin for twin in view.documents(digest=digest) if twin.source]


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
