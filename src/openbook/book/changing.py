"""The methods that change an index."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from openbook.access import advice
from openbook.access.rules import EXCLUDED, Rules, lies_under
from openbook.book import arguments, catalog, naming, watching
from openbook.book.arguments import Principals, StrPath
from openbook.book.base import QUESTION_WAITS, OpenIndex
from openbook.book.tokens import Tokens
from openbook.errors import BusyError, MissingStageError, NotFoundError, UsageError
from openbook.indexing import access, putting
from openbook.indexing.embedding import embed_for_a_moment, embed_waiting
from openbook.indexing.workers import Readers, ReadingPool
from openbook.models import Embedder
from openbook.paths import shell_word
from openbook.records import Problem, Report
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
        found = list(map(catalog.source_from, sources))
        with self._store.view() as view:
            catalog.check_queries(found, view.sources())
        records = [self._catalog.record(source, metadata, interval) for source in found]
        if not records:
            raise UsageError("Name at least one source to add.")
        if inside := [record.location for record in records if is_within(record.location, self.location)]:
            raise UsageError(f"{inside[0]} is the index itself, or a part of it.")
        if not self._store.is_shared and (ignore_file := Path(self.location).parent / ".openbookignore").exists():
            for record in (r for r in records if r.is_local and not is_within(r.location, str(ignore_file.parent))):
                log.warning("%s does not apply to %s, which is outside its folder.", ignore_file, record.location)
        with self._workers(ray) as (readers, embedder):
            return self._embedded(self._indexer(readers).add(records, arguments.readers_from(allow)), embed, embedder)

    def sync(self, *, embed: bool = True, ray: str | None = None) -> Report:
        """Bring every source up to date."""
        self._note_stages(self._own_stages)
        with self._workers(ray) as (readers, embedder):
            return self._embedded(self._indexer(readers).sync(lambda _: True, retry=True), embed, embedder)

    def refresh(self) -> Report:
        """A sync that is quick enough to come before a question: local text, and vectors only if few are missing."""
        try:
            if not self._store.is_writable:
                return self._unread()
            report = self._indexer().sync(lambda source: source.is_here, retry=False, wait=QUESTION_WAITS)
        except (BusyError, MissingStageError) as error:
            log.warning("%s New files may be missing from the results.", error)
            return self._embedded(Report(), embed=False)
        return self._embedded(replace(report, embedded=embed_for_a_moment(self._store, self._embedder())), embed=False)

    def _unread(self) -> Report:
        if unread := self._indexer().scan_only():
            more = f" and {len(unread) - 1:,} more new or changed files were" if len(unread) > 1 else " was"
            log.warning("The index is read-only, so %s%s not read.", unread[0], more)
        return Report(problems=tuple(Problem(name, "was not read, since the index is read-only") for name in unread))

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
        if is_upload:
            return self.delete(str(source))
        report = self._indexer(only_removes=True).remove(location)
        with self._store.view() as view:
            staying = [d for d in view.documents() if d.passages and d.source and is_within(d.name, location)]
        if staying:
            log.warning(
                "The text of %s stays, as a part of the source %s. To take it out: openbook exclude %s",
                staying[0].name if len(staying) == 1 else f"{len(staying):,} documents",
                staying[0].source,
                shell_word(location),
            )
        return report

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
            arguments.readers_from(allow),
        )
        return self._embedded(report, embed)

    def upload(
        self,
        id: str,
        data: bytes,
        *,
        meta: Mapping[str, Any] | None = None,
        allow: Principals = None,
        everyone: bool = False,
        embed: bool = True,
    ) -> Report:
        """As `put`, for the bytes of a file. The id's suffix chooses the reader, and the index keeps the original.

        `everyone` drops the `allow` of an earlier version. A file that gives no text is reported, and is not kept.
        """
        name = arguments.document_id(id)
        if everyone and allow is not None:
            raise UsageError("Give `allow` or `everyone`, but not both.")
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
            arguments.readers_from(allow),
            keeps_allow=not everyone,
        )
        return self._embedded(report, embed)

    def exclude(self, document: StrPath) -> Report:
        """Keep a document, folder or glob out of the index, wherever its files move. No file is touched."""
        with self._store.view() as view:
            path = naming.exclusion_path(view, document)
            named = view.document(path)
            covered = [named] if named else [found for found in view.documents() if advice.covers(path, found)]
            is_unread = naming.is_unread(view, path)
        if named and not named.source:
            log.warning("%s came by put or upload, so it is deleted, and cannot be brought back.", path)
            return self.delete(path)
        if not is_unread and not any(found.source for found in covered):
            raise NotFoundError(f"{os.fspath(document)} covers no document of a source, so nothing was excluded.")
        removed = access.exclude(self._store, path)
        if is_unread:
            self._take_in()
        with self._store.view() as view:
            for note in advice.on_exclusion(view, covered):
                log.warning("%s", note)
        return Report(removed=tuple(removed))

    def _take_in(self) -> None:
        """A new rule can follow only the files that have been read."""
        with suppress(BusyError, MissingStageError):
            self._indexer().sync(lambda source: source.is_here, retry=False, wait=QUESTION_WAITS)

    def restore(self, document: StrPath, *, embed: bool = True) -> Report:
        """Undo the exclusions at or under this path, and read those documents again."""
        with self._store.view() as view:
            path, rules = naming.exclusion_path(view, document), Rules(view.rules())
            sources = {found.source for found in view.documents() if advice.covers(path, found)}
        if wider := [r.path for r in rules.covering(path) if r.principals == EXCLUDED and r.path != path]:
            raise UsageError(f"{path} is left out as a part of {wider[0]}. Undo that exclusion instead.")
        if not any(rule.principals == EXCLUDED and lies_under(rule.path, path) for rule in rules):
            raise NotFoundError(f"{path} is not excluded. `openbook status` lists the exclusions.")
        access.restore(self._store, path)
        report = self._indexer().sync(lambda source: source.is_here or source.location in sources, retry=False)
        return self._embedded(report, embed)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._store)

    def delete(self, id: str) -> Report:
        """Remove a document that came by `put`."""
        return putting.delete(self._store, arguments.document_id(id))

    def allow(self, path: StrPath, principals: Principals, *, reset: bool = False) -> None:
        """Set who may see a path, glob, source or id; None lifts its rule. `reset` also lifts the rules under it."""
        readers = arguments.readers_from(principals)
        with self._store.view() as view:
            is_unread = naming.is_unread(view, target := naming.rule_path(view, path))
        if is_unread:  # It must not be public meanwhile, and the owner's word must come after any rule that it brings.
            if readers is not None:
                access.allow(self._store, target, readers, reset=False)
            self._take_in()
        access.allow(self._store, target, readers, reset=reset)
        with self._store.view() as view:
            for note in advice.on_change(view, target, readers):
                log.warning("%s", note)

    def may_read(self, id: str, principals: Principals) -> bool:
        """Whether the rules would let these principals read a document of this id."""
        with self._store.view() as view:
            locks = Rules(view.rules()).locks(arguments.document_id(id))
        names = set(arguments.principals_from(principals) or ())
        return principals is None or all(names.intersection(group) for group in locks if group != EXCLUDED)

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
