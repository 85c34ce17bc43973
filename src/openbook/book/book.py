"""An open index, and everything that can be done with it."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from openbook.answering import Answerer
from openbook.answering.context import assemble
from openbook.book import arguments, catalog, reporting, watching
from openbook.book.arguments import Principals, StrPath
from openbook.book.freshness import check_current, read_current
from openbook.chunking import Chunker, StructureChunker
from openbook.errors import BusyError, ReadError, UsageError
from openbook.indexing import Indexer
from openbook.indexing.embedding import embed_for_a_moment, embed_waiting
from openbook.indexing.preparing import Preparer
from openbook.models import Embedder, Generator, Reranker
from openbook.models.choice import embedder_for, generator_for, reranker_for, stored_embedder
from openbook.readers import FormatReader, Reader
from openbook.records import Answer, Document, Hit, Passage, Progress, Report, Status
from openbook.retrieval import Mode, Query, Retriever, Tracer, Tuning
from openbook.settings import DEFAULT_EMBEDDER, DEFAULT_GENERATOR, DEFAULT_RERANKER, find_index
from openbook.sources import Source
from openbook.sources.folder import FolderSource, is_within
from openbook.store import Scope, Store, StoredDocument, View
from openbook.store.embedded import EmbeddedStore
from openbook.store.filters import Where, valid_text

T = TypeVar("T")
_QUESTION_WAITS = 2  # Seconds for another writer. After that, changed files are withheld instead.
log = logging.getLogger("openbook")


class Book:
    """Threads may share one. Leaving out `principals` means the index's owner, who sees everything."""

    def __init__(
        self,
        index: StrPath | None = None,
        *,
        create: bool = True,
        embedder: Embedder | str | None = None,
        reranker: Reranker | str = DEFAULT_RERANKER,
        generator: Generator | str = DEFAULT_GENERATOR,
        reader: Reader | None = None,
        chunker: Chunker | None = None,
        tuning: Tuning | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        """Without `embedder`, the index keeps the one that it was built with."""
        location = os.fspath(find_index() if index is None else index)
        if "://" in location:
            raise UsageError("An index is a folder; this openbook cannot keep one on a database server.")
        self._store: Store = EmbeddedStore(Path(arguments.real_path(location)), create=create)
        self._chosen_embedder = None if embedder is None else embedder_for(embedder)
        self._stored_embedder = embedder_for(DEFAULT_EMBEDDER)
        self._reranker, self._generator = reranker_for(reranker), generator_for(generator)
        self._reader, self._chunker = reader or FormatReader(), chunker or StructureChunker()
        self._catalog = catalog.Catalog()
        self._tuning = tuning or Tuning()
        self._progress = progress or (lambda _: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def location(self) -> str:
        return self._store.location

    def add(
        self,
        *sources: StrPath | Source,
        allow: Principals = None,
        meta: Mapping[str, Any] | None = None,
        every: str | float | None = None,
        embed: bool = True,
    ) -> Report:
        """Index paths, addresses or source objects, and remember them. `embed=False` leaves the vectors for `sync`.

        `every` is how often `watch` fetches a source that is not local: seconds, or a text such as "15m".
        """
        metadata, interval = arguments.metadata_from(meta) or {}, catalog.seconds_from(every)
        records = [self._catalog.record(catalog.source_from(source), metadata, interval) for source in sources]
        if not records:
            raise UsageError("Name at least one source to add.")
        if inside := [record.location for record in records if is_within(record.location, self.location)]:
            raise UsageError(f"{inside[0]} is the index itself, or a part of it.")
        return self._embedded(self._indexer().add(records, arguments.principals_from(allow)), embed)

    def sync(self, *, embed: bool = True) -> Report:
        """Bring every source up to date."""
        return self._embedded(self._indexer().sync(lambda _: True, retry=True), embed)

    def refresh(self) -> Report:
        """A sync that is quick enough to come before a question: local text, and vectors only if few are missing."""
        if not self._store.is_writable:
            return Report()
        try:
            report = self._indexer().sync(lambda source: source.is_local, retry=False, wait=_QUESTION_WAITS)
        except BusyError as error:
            log.warning("%s New files may be missing from the results.", error)
            return self._embedded(Report(), embed=False)
        return self._embedded(replace(report, embedded=embed_for_a_moment(self._store, self._embedder())), embed=False)

    def watch(self, stop: threading.Event | None = None, *, embed: bool = True) -> Iterator[Report]:
        """Sync now and after every change, until `stop` is set. It yields the report of each sync."""

        def sync(has_changed: bool) -> Report:
            with self._store.view() as view:
                due = {s.location for s in view.sources() if catalog.is_due(s) and self._catalog.revive(s)}
            if not has_changed and not due:
                return Report()
            report = self._indexer().sync(lambda source: source.is_local or source.location in due, retry=False)
            deadline = time.monotonic() + 5  # Then it looks for changed text again.
            return self._embedded(report, embed, lambda: time.monotonic() > deadline)

        return watching.watch(self._store, sync, stop or threading.Event())

    def remove(self, source: StrPath) -> Report:
        """Take a source and its text out of the index. Its files are not touched."""
        with self._store.view() as view:
            location = arguments.source_location(view, source)
        return self._indexer().remove(location)

    def put(
        self,
        id: str,
        text: str,
        *,
        title: str | None = None,
        meta: Mapping[str, Any] | None = None,
        allow: Principals = None,
        embed: bool = True,
    ) -> Report:
        """Keep a Markdown or plain text under an id. Where the id exists, what is left out stays as it was."""
        if not isinstance(text, str) or not text.strip():
            raise UsageError(f"The text of {id} must be a string that is not empty. To remove it, use delete().")
        name, metadata = arguments.document_id(id), arguments.metadata_from(meta)
        report = self._indexer().put(
            name, valid_text(text), title and valid_text(title), metadata, arguments.principals_from(allow)
        )
        return self._embedded(report, embed)

    def delete(self, id: str) -> Report:
        """Remove a document that came by `put`."""
        return self._indexer().delete(arguments.document_id(id))

    def allow(self, path: StrPath, principals: Principals, *, reset: bool = False) -> None:
        """Set who may see a path, glob, source or id; None lifts its rule. `reset` also lifts the rules under it."""
        with self._store.view() as view:
            target = arguments.rule_path(view, path)
        self._indexer().allow(target, arguments.principals_from(principals), reset=reset)

    def migrate(self, to: StrPath) -> None:
        """Copy the index as it is at one moment, even while others use it."""
        self._store.copy_to(arguments.real_path(to))

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        mode: Mode = "hybrid",
        rerank: bool = True,
        where: Where = None,
        principals: Principals = None,
    ) -> list[Hit]:
        request = Query(valid_text(query), k, mode, rerank)

        def read(view: View, scope: Scope) -> list[Hit]:
            ranked = self._retriever().retrieve(view, request, Tracer(view, with_candidates=False))
            hits = reporting.hits_from(view, ranked)
            self._warn_of_gaps(view, scope)
            return hits

        return self._read(read, where, principals)

    def ask(self, question: str, *, where: Where = None, principals: Principals = None) -> Answer:
        request = Query(valid_text(question))

        def read(view: View, scope: Scope) -> Answer:
            trace = Tracer(view)
            ranked = self._retriever().retrieve(view, request, trace)
            check_current(view, (found.stored.document for found in ranked))
            answerer = Answerer(self._reranker, self._generator)
            answer = answerer.answer(view, request.text, ranked, trace)
            check_current(view, (found.stored.document for found in ranked))  # Answering takes a while.
            nearest = tuple(reporting.hits_from(view, ranked[:3])) if answer.abstained else ()
            return replace(answer, nearest=nearest, notes=tuple(self._notes(view, scope)), trace=trace.finish())

        return self._read(read, where, principals)

    def context(
        self, question: str, tokens: int = 2000, *, where: Where = None, principals: Principals = None
    ) -> list[Hit]:
        """The evidence to give a language model: no weak hit or repeat, neighbours joined, lists and tables whole."""
        request = Query(valid_text(question), k=20)

        def read(view: View, scope: Scope) -> list[Hit]:
            retriever = self._retriever()
            ranked = retriever.retrieve(view, request, Tracer(view, with_candidates=False))
            check_current(view, (found.stored.document for found in ranked))
            self._warn_of_gaps(view, scope)
            return list(map(reporting.hit_of, assemble(view, ranked, tokens, retriever.embedder.count_tokens)))

        return self._read(read, where, principals)

    def passages(self, document: StrPath, *, principals: Principals = None) -> list[Passage]:
        """What was read of a document, in reading order."""

        def read(view: View, _: Scope) -> list[Passage]:
            found = _current_document(view, document)
            if not found.passages:
                raise ReadError(f"{found.name} {'was skipped: ' if found.is_skipped else ''}{found.problem}.")
            return [stored.passage for stored in view.passages_of(found.name)]

        return self._read(read, None, principals)

    def document(self, document: StrPath, *, principals: Principals = None) -> Document:
        return self._read(lambda view, _: reporting.document_from(_current_document(view, document)), None, principals)

    def documents(self, *, where: Where = None, principals: Principals = None) -> list[Document]:
        with self._store.view(arguments.scope_from(self._store, where, principals)) as view:
            return [reporting.document_from(found) for found in view.documents() if not found.is_skipped]

    def status(self, *, where: Where = None, principals: Principals = None) -> Status:
        with self._store.view(arguments.scope_from(self._store, where, principals)) as view:
            return reporting.status_of(self._store, view)

    def covers(self, *paths: StrPath) -> bool:
        """Whether the index's sources hold all that is at these paths."""
        with self._store.view() as view:
            folders = [FolderSource(source.location) for source in view.sources() if source.is_local]
        return all(any(folder.holds(arguments.real_path(path)) for folder in folders) for path in paths)

    def _read(self, read: Callable[[View, Scope], T], where: Where, principals: Principals) -> T:
        def reread(names: set[str]) -> None:
            self._indexer().reread(names, _QUESTION_WAITS)
            embed_for_a_moment(self._store, self._embedder())

        return read_current(self._store, arguments.scope_from(self._store, where, principals), read, reread)

    def _warn_of_gaps(self, view: View, scope: Scope) -> None:
        for note in self._notes(view, scope):
            log.warning("%s", note)

    def _notes(self, view: View, scope: Scope) -> list[str]:
        with self._store.view(replace(scope, include_offline=True)) as whole:
            return reporting.notes_on(view, scope, [s for s in whole.sources() if s.is_local and s.offline])

    def _embedder(self) -> Embedder:
        if self._chosen_embedder:
            return self._chosen_embedder
        with self._store.view() as view:
            stored = view.embedder()
        if stored and stored.name != self._stored_embedder.name:  # Another process may change it at any time.
            self._stored_embedder = stored_embedder(stored.name)
        return self._stored_embedder

    def _retriever(self) -> Retriever:
        return Retriever(self._embedder(), self._reranker, self._tuning)

    def _indexer(self) -> Indexer:
        return Indexer(
            self._store, Preparer(self._reader, self._chunker, self._embedder()), self._catalog.revive, self._progress
        )

    def _embedded(self, report: Report, embed: bool, stop: Callable[[], bool] = lambda: False) -> Report:
        embedded = embed_waiting(self._store, self._embedder(), self._progress, stop) if embed else report.embedded
        with self._store.view() as view:
            return replace(report, embedded=embedded, without_vector=view.count_without_vector())


def _current_document(view: View, name: StrPath) -> StoredDocument:
    found = arguments.find_document(view, name)
    check_current(view, [found] if found.digest else [])
    return found
