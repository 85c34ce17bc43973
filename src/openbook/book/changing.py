"""The methods that change an index."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from openbook.book import arguments, catalog, naming, watching
from openbook.book.arguments import Principals, StrPath
from openbook.book.base import QUESTION_WAITS, OpenIndex
from openbook.book.tokens import Tokens
from openbook.errors import BusyError, MissingStageError, UsageError
from openbook.indexing import access, putting
from openbook.indexing.embedding import embed_for_a_moment, embed_waiting
from openbook.indexing.labels import glob_covers, is_glob
from openbook.indexing.workers import Readers, ReadingPool
from openbook.models import Embedder
from openbook.records import Report
from openbook.retrieval import Tuning
from openbook.sources import Source
from openbook.sources.folder import is_within
from openbook.sources.ignoring import reason_by_name
from openbook.sources.protocol import MOST_BYTES
from openbook.store.opening import copy_to
from openbook.store.values import valid_text

log = logging.getLogger("openbook")


class Changing(OpenIndex):
    def add(
        self,
        *sources: StrPath | Source,
        allow: Principals = None,
        meta: Mapping[str, Any] | None = None,
        every: str | float | None = None,
        embed: bool = True,
        ray: str | None = None,
    ) -> Report:
        """Index paths, addresses or source objects, and remember them. `embed=False` leaves the vectors for `sync`.

        `every` is how often `watch` fetches a source that is not local: seconds, or a text such as "15m".
        `ray` is the address of a Ray cluster that does the reading and embedding.
        """
        metadata, interval = arguments.metadata_from(meta) or {}, catalog.seconds_from(every)
        records = [self._catalog.record(catalog.source_from(source), metadata, interval) for source in sources]
        if not records:
            raise UsageError("Name at least one source to add.")
        if inside := [record.location for record in records if is_within(record.location, self.location)]:
            raise UsageError(f"{inside[0]} is the index itself, or a part of it.")
        with self._workers(ray) as (readers, embedder):
            return self._embedded(
                self._indexer(readers).add(records, arguments.principals_from(allow)), embed, embedder
            )

    def sync(self, *, embed: bool = True, ray: str | None = None) -> Report:
        """Bring every source up to date."""
        self._note_stages(self._own_stages)
        with self._workers(ray) as (readers, embedder):
            return self._embedded(self._indexer(readers).sync(lambda _: True, retry=True), embed, embedder)

    def refresh(self) -> Report:
        """A sync that is quick enough to come before a question: local text, and vectors only if few are missing."""
        if not self._store.is_writable:
            return Report()
        try:
            report = self._indexer().sync(lambda source: source.is_here, retry=False, wait=QUESTION_WAITS)
        except (BusyError, MissingStageError) as error:
            log.warning("%s New files may be missing from the results.", error)
            return self._embedded(Report(), embed=False)
        return self._embedded(replace(report, embedded=embed_for_a_moment(self._store, self._embedder())), embed=False)

    def watch(self, stop: threading.Event | None = None, *, embed: bool = True) -> Iterator[Report]:
        """Sync now and after every change, until `stop` is set. It yields the report of each sync."""

        def sync(has_changed: bool) -> Report:
            with self._store.view() as view:
                due = {s.location for s in view.sources() if catalog.is_due(s) and self._catalog.revive(s)}
            report = Report()
            if has_changed or due:
                report = self._indexer().sync(lambda source: source.is_here or source.location in due, retry=False)
            deadline = time.monotonic() + 5  # Then it looks for changed text again.
            return self._embedded(report, embed, stop=lambda: time.monotonic() > deadline)

        return watching.watch(self._store, sync, stop or threading.Event())

    def remove(self, source: StrPath) -> Report:
        """Take a source and its text out of the index, or a document that has no source. No file is touched."""
        with self._store.view() as view:
            location = naming.source_location(view, source)
            is_source = any(known.location == location for known in view.sources())
            is_upload = not is_source and view.put_among([valid_text(str(source))])
        return self.delete(str(source)) if is_upload else self._indexer(only_removes=True).remove(location)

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
        report = putting.put(
            self._store,
            self._preparer(),
            name,
            text.encode(errors="replace").decode(),
            title and valid_text(title),
            metadata,
            arguments.principals_from(allow),
        )
        return self._embedded(report, embed)

    def upload(
        self,
        id: str,
        data: bytes,
        *,
        meta: Mapping[str, Any] | None = None,
        allow: Principals = None,
        embed: bool = True,
    ) -> Report:
        """As `put`, for the bytes of a file. The id's suffix chooses the reader, and the index keeps the original."""
        name = arguments.document_id(id)
        if reason := reason_by_name(name.rpartition("/")[2], is_folder=False):
            raise UsageError(f"{name} is not read: it is {reason}.")
        if not isinstance(data, bytes) or not 0 < len(data) <= MOST_BYTES:
            raise UsageError(f"{name} must be bytes, not empty and at most {MOST_BYTES / 1e6:.0f} MB.")
        report = putting.put(
            self._store,
            self._preparer(),
            name,
            data,
            None,
            arguments.metadata_from(meta),
            arguments.principals_from(allow),
        )
        return self._embedded(report, embed)

    def exclude(self, document: str) -> Report:
        """Take a document of any kind out of the index for good. Its file is not touched, and `add` brings it back."""
        with self._store.view() as view:
            found = naming.find_document(view, document)
        return self._indexer(only_removes=True).exclude(found.name) if found.source else self.delete(found.name)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._store.ledger)

    def delete(self, id: str) -> Report:
        """Remove a document that came by `put`."""
        return putting.delete(self._store, arguments.document_id(id))

    def allow(self, path: StrPath, principals: Principals, *, reset: bool = False) -> None:
        """Set who may see a path, glob, source or id; None lifts its rule. `reset` also lifts the rules under it."""
        with self._store.view() as view:
            target = naming.rule_path(view, path)
            if principals and is_glob(target) and not any(glob_covers(target, name) for name in view.inventory()):
                log.warning("No document matches %s, so this rule restricts nothing yet.", target)
        access.allow(self._store, target, arguments.principals_from(principals), reset=reset)

    def save_tuning(self, tuning: Tuning | None) -> None:
        """Keep these numbers with the index; None brings back the defaults. A new passage size is applied at once."""
        size, usual = self.tuning.passage_size, asdict(Tuning())
        changed = {name: value for name, value in asdict(tuning or Tuning()).items() if value != usual[name]}
        self._store.ledger.put("settings", "tuning", changed)
        self._chosen_tuning = None
        if self.tuning.passage_size != size:
            self.sync()

    def migrate(self, to: StrPath) -> None:
        """Copy the index as it is at one moment, even while others use it."""
        copy_to(self._store, arguments.index_location(to))

    @contextmanager
    def _workers(self, ray: str | None) -> Iterator[tuple[Readers, Embedder | None]]:
        if not ray:
            yield ReadingPool, None
            return
        from openbook.indexing.cluster import ClusterEmbedder, joined

        with joined(ray, self._preparer()) as cluster:
            yield lambda *_: cluster, ClusterEmbedder(cluster)

    def _embedded(
        self, report: Report, embed: bool, embedder: Embedder | None = None, stop: Callable[[], bool] = lambda: False
    ) -> Report:
        embedded = report.embedded
        if embed:
            embedded = embed_waiting(self._store, embedder or self._embedder(), self._progress, stop)
        with self._store.view() as view:
            return replace(report, embedded=embedded, without_vector=view.count_without_vector())
