"""The methods that show what an index holds."""

from contextlib import suppress

from openbook.access.rules import EXCLUDED, Rules
from openbook.book import arguments, naming, reporting
from openbook.book.arguments import Principals, StrPath
from openbook.book.base import OpenIndex
from openbook.book.freshness import check_current
from openbook.errors import NotFoundError, ReadError
from openbook.readers.private_keys import HAS_KEY
from openbook.records import Document, Passage, Status
from openbook.sources.folder import FolderSource, digest_of, read_file
from openbook.store import Scope, StoredDocument, View
from openbook.store.filters import Where


class Inspecting(OpenIndex):
    def passages(
        self, document: StrPath, start: int = 0, stop: int | None = None, *, principals: Principals = None
    ) -> list[Passage]:
        """What was read of a document, in reading order."""

        def read(view: View, _: Scope) -> list[Passage]:
            found = _current_document(view, document)
            if not found.passages:
                raise ReadError(f"{found.name} {'was skipped: ' if found.is_skipped else ''}{found.problem}.")
            return [stored.passage for stored in view.passages_of(found.name, start, stop)]

        return self._read(read, None, principals)

    def document(self, document: StrPath, *, principals: Principals = None) -> Document:
        return self._read(lambda view, _: reporting.document_from(_current_document(view, document)), None, principals)

    def original(self, document: StrPath, *, principals: Principals = None) -> bytes:
        """The bytes that were read: those that came by `put` or `upload`, or a local file's."""

        def read(view: View, _: Scope) -> bytes:
            found = _current_document(view, document)
            if principals is not None and HAS_KEY in (found.problem or ""):
                raise NotFoundError(f"The original of {found.name} holds a private key, so it is not handed out.")
            if (kept := view.original(found.name)) is not None:
                return kept.encode() if isinstance(kept, str) else kept
            if any(source.is_here and source.location == found.source for source in view.sources()):
                with suppress(OSError):
                    if digest_of(data := read_file(found.name)[0]) == found.digest:
                        return data
            raise NotFoundError(f"The original of {found.name} is not at hand.")

        return self._read(read, None, principals)

    def documents(self, *, where: Where = None, principals: Principals = None) -> list[Document]:
        with self._store.view(arguments.scope_from(self._store, where, principals)) as view:
            return [reporting.document_from(found) for found in view.documents() if not found.is_skipped]

    def status(self, *, where: Where = None, principals: Principals = None) -> Status:
        with self._store.view(scope := arguments.scope_from(self._store, where, principals)) as view:
            return reporting.status_of(self._store, view, is_whole=not scope.conditions)

    def covers(self, *paths: StrPath) -> bool:
        """Whether the index's sources hold all that is at these paths."""
        with self._store.view() as view:
            folders = [FolderSource(source.location) for source in view.sources() if source.is_here]
            rules = Rules(view.rules())
        real = map(arguments.real_path, paths)
        return all(EXCLUDED not in rules.locks(path) and any(folder.holds(path) for folder in folders) for path in real)


def _current_document(view: View, name: StrPath) -> StoredDocument:
    found = naming.find_document(view, name)
    check_current(view, [found] if found.digest else [])
    return found
