"""Carries out a plan: reads what changed, and commits it in batches."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from itertools import batched
from typing import NamedTuple

from openbook.access.imprints import folders_around, stored_passages
from openbook.access.inheritance import Inheritance, Settlement
from openbook.access.moves import later_copies
from openbook.access.rules import EXCLUDED, HELD, places_of
from openbook.errors import ReadError
from openbook.indexing.access import relabel, save_labels
from openbook.indexing.labels import LEFT_OUT, Labeller
from openbook.indexing.lineage import Lineage, StoredDocuments
from openbook.indexing.planning import Job, Plan
from openbook.indexing.preparing import Prepared, Preparer
from openbook.indexing.workers import Pool, Readers, finished
from openbook.readers.formats import reader_name
from openbook.records import Move, Passage, Progress, Report, Rule
from openbook.sources.folder import FolderSource, check_size, digest_of, read_file
from openbook.store import Store, StoredDocument
from openbook.store.protocol import Known
from openbook.store.values import clean_metadata

# A batch is small enough to be lost in a crash without regret, and large enough to share the cost of a commit.
_BATCH_PASSAGES = 8000
_BATCH_SECONDS = 5
_BYTES_IN_FLIGHT = 64_000_000
_JOBS_IN_FLIGHT = 256


@dataclass
class _Task:
    document: StoredDocument
    before: StoredDocument | None
    size: int
    twins: list[StoredDocument] = field(default_factory=list)
    """The documents that had its bytes already."""
    is_file: bool = False
    prepared: Future[Prepared] | None = None
    """None if its passages stay as they are."""


class _Change(NamedTuple):
    document: StoredDocument
    before: StoredDocument | None
    passages: list[Passage] | None
    settlement: Settlement


@dataclass
class _Batch:
    changes: list[_Change] = field(default_factory=list)
    passages: int = 0
    started: float = field(default_factory=time.monotonic)


def filled(document: StoredDocument, prepared: Prepared) -> StoredDocument:
    return replace(
        document,
        title=prepared.title,
        language=prepared.language,
        content_metadata=prepared.metadata,
        problem=prepared.problem,
        is_skipped=prepared.is_skipped,
        passages=len(prepared.passages),
    )


class Applier:
    def __init__(
        self,
        store: Store,
        preparer: Preparer,
        labeller: Labeller,
        plan: Plan,
        new_sources: set[str],
        retry: set[str],
        progress: Callable[[Progress], None],
    ) -> None:
        self._store, self._preparer, self._labeller, self._plan = store, preparer, labeller, plan
        self._new_sources, self._retry, self._progress = new_sources, retry, progress
        self._rules = labeller.rules
        self._lineage, self._inheritance = Lineage(plan.vanished), Inheritance(store, self._rules)
        self._stored = StoredDocuments(store, is_large_job=len(plan.jobs) > _JOBS_IN_FLIGHT)
        self._batch = _Batch()
        self._in_doubt: list[_Task] = []
        self._added: list[str] = []
        self._updated: list[str] = []
        self._inherited: list[Rule] = []
        self._renamed: list[Move] = []
        self._copied: list[Move] = []
        self._unchanged = plan.unchanged

    def run(self, readers: Readers, note_file: Callable[[StoredDocument], None]) -> Report:
        self._note_file = note_file
        if jobs := sorted(self._plan.jobs, key=lambda job: job.entry.name):
            self._read(self._follow_moves(jobs) if self._rules or self._inheritance.has_imprints else jobs, readers)
        # Removals come last: until then a renamed file can take its passages from its former self.
        if self._plan.vanished:
            self._remove(list(self._plan.vanished))
        moved = {move.old for move in self._renamed}
        return Report(
            added=tuple(sorted(self._added)),
            updated=tuple(sorted(self._updated)),
            removed=tuple(name for name in self._plan.vanished if name not in moved),
            renamed=tuple(self._renamed),
            copied=tuple(self._copied),
            restricted=tuple(sorted({r.path for r in self._inherited if r.principals not in (EXCLUDED, HELD)})),
            excluded=tuple(sorted({rule.path for rule in self._inherited if rule.principals == EXCLUDED})),
            unchanged=self._unchanged,
        )

    def _follow_moves(self, jobs: list[Job]) -> list[Job]:
        """Gives the jobs with the most restricted first, so that a copy which arrives with its original finds it."""
        by_name = {job.entry.name: job for job in jobs}
        changed = {name: Known(job.source.location, job.entry.version, "") for name, job in by_name.items()}

        @cache
        def digest(name: str) -> str:
            with suppress(OSError, ReadError):
                return digest_of(by_name[name].source.read(by_name[name].entry))
            return ""

        carried = self._inheritance.follow_moves(changed, self._plan.known, self._plan.vanished, digest)
        if carried.added or carried.dropped or carried.folders:
            self._save_rules(carried.added, carried.dropped, carried.folders, but={*changed, *self._plan.vanished})
        last = later_copies(self._rules, changed, self._plan.known, digest)
        return sorted(
            jobs, key=lambda j: (j.entry.name in last, -len(self._rules.locks(j.entry.name, j.source.location)))
        )

    def _save_rules(self, added: list[Rule], dropped: list[Rule], folders: dict[str, str], but: set[str]) -> None:
        paths = {rule.path for rule in added}
        with self._store.view() as view, self._store.write() as writer:
            writer.delete_rules(dropped)
            writer.save_rules(added)
            writer.save_folders(folders)
            covered = (name for name in view.names() if name not in but and not paths.isdisjoint(places_of(name)))
            relabel(view, writer, self._labeller, filter(None, map(view.document, covered)))
        self._inherited += added

    def _read(self, jobs: list[Job], readers: Readers) -> None:
        total, done = sum(_weight(job.entry.size) for job in jobs), 0
        self._progress(Progress("reading", 0, total))
        with closing(readers(self._preparer, total)) as pool:
            for job, task in self._started(jobs, pool):
                if task:
                    self._finish(task, may_wait=True)
                if len(self._in_doubt) >= _JOBS_IN_FLIGHT or sum(t.size for t in self._in_doubt) > _BYTES_IN_FLIGHT:
                    self._finish(self._in_doubt.pop(0), may_wait=False)
                done += _weight(job.entry.size)
                self._progress(Progress("reading", done, total))
        for task in self._in_doubt:
            self._finish(task, may_wait=False)
        self._commit()
        if late := self._inheritance.late_rules:
            self._save_rules(late, [], {}, but=set())

    def _remove(self, names: list[str]) -> None:
        moved = {move.old for move in self._renamed}
        traces = self._inheritance.traces_of(name for name in names if name not in moved)
        with self._store.write() as writer:
            writer.delete(names)
            writer.save_imprints(traces)
            # Its imprint restricts a file that comes back, and another file of that name should not be.
            writer.delete_rules(rule for name in names for rule in self._rules.at(name) if rule.inherited)

    def _started(self, jobs: list[Job], pool: Pool) -> Iterator[tuple[Job, _Task | None]]:
        """In order, with the later ones already being read."""
        waiting: deque[tuple[Job, _Task | None]] = deque()
        in_flight: dict[tuple[str, str], Future[Prepared]] = {}
        size, scale = 0, -(-pool.size // 16)
        for job in jobs:
            waiting.append((job, task := self._start(job, pool, in_flight)))
            size += task.size if task else 0
            while waiting and (size > _BYTES_IN_FLIGHT * scale or len(waiting) > _JOBS_IN_FLIGHT * scale):
                if task := waiting[0][1]:
                    size -= task.size
                    in_flight.pop((task.document.digest, task.document.reader), None)
                yield waiting.popleft()
        in_flight.clear()
        while waiting:
            yield waiting.popleft()

    def _start(self, job: Job, pool: Pool, in_flight: dict[tuple[str, str], Future[Prepared]]) -> _Task | None:
        source, entry = job
        is_file = isinstance(source, FolderSource)
        allow = None if entry.allow is None else tuple(sorted(entry.allow))
        given = clean_metadata(entry.metadata or {})
        document = StoredDocument(entry.name, source.location, entry.version, recipe=self._preparer.recipe, allow=allow)
        before = self._stored.document(entry.name)
        try:
            check_size(entry.size)
            if is_file:
                data, version, modified = read_file(entry.name)
                given = {"modified": datetime.fromtimestamp(int(modified), UTC).isoformat()}
            else:
                data, version = source.read(entry), entry.version
        except (OSError, ReadError) as error:
            if is_file and isinstance(error, FileNotFoundError):
                return None  # It went after the scan. The next sync removes it, and until then it is withheld.
            cause = str(getattr(error, "strerror", None) or error)
            problem = f"cannot be read: {cause.lower()}" if isinstance(error, OSError) else cause
            # Without a version it is tried again at every sync.
            failed = replace(document, version=None, given_metadata=given)
            return _Task(failed, before, 0, prepared=finished(Prepared(problem=problem)))
        name = entry.name + entry.suffix
        document = replace(
            document, version=version, digest=digest_of(data), reader=reader_name(name, data), given_metadata=given
        )
        if before and _is_made_alike(before, document) and entry.name not in self._retry:
            changes = {key: getattr(document, key) for key in ("source", "version", "given_metadata", "allow")}
            return _Task(replace(before, **changes), before, 0)
        twins, key = self._stored.twins(document.digest), (document.digest, document.reader)
        if key not in in_flight:
            in_flight[key] = _from_twin(self._store, document, twins) or pool.submit(name, data)
        return _Task(document, before, len(data), twins, is_file, in_flight[key])

    def _finish(self, task: _Task, *, may_wait: bool) -> None:
        document, before, passages = task.document, task.before, None
        settlement: Settlement | None = Settlement()
        if task.prepared:
            prepared = task.prepared.result()
            document, passages = filled(document, prepared), prepared.passages
            settlement = self._inheritance.settle(document, before, passages, task.twins, may_wait=may_wait)
        if settlement is None:
            self._in_doubt.append(task)
            return
        self._inherited += settlement.rules
        document = self._labeller.labelled(document)
        self._count(document, task)
        if task.is_file:
            self._note_file(document)
        if document != before or settlement.imprints:
            passages = passages if document.passages or passages is None else []
            self._batch.changes.append(_Change(document, before, passages, settlement))
            self._batch.passages += len(passages or ()) + 1
        is_due = self._batch.passages >= _BATCH_PASSAGES or time.monotonic() - self._batch.started > _BATCH_SECONDS
        if is_due:
            self._commit()

    def _count(self, document: StoredDocument, task: _Task) -> None:
        before = task.before if task.before and task.before.problem != LEFT_OUT else None
        twins = self._lineage.twins(document, task.twins) if task.size and task.is_file and not task.before else []
        if before and before.digest == document.digest:
            self._unchanged += 1
        elif before:
            self._updated.append(document.name)
        elif former := self._lineage.former_name(document, twins):
            self._renamed.append(Move(former.name, document.name))
        elif twins and document.source not in self._new_sources and document.problem != LEFT_OUT:
            self._copied.append(Move(twins[0].name, document.name))
        elif document.passages:
            self._added.append(document.name)

    def _commit(self) -> None:
        # In a shared index, a long transaction would hold up the other writers.
        for changes in batched(self._batch.changes, 1 if self._store.is_shared else _BATCH_PASSAGES, strict=False):
            with self._store.write() as writer:
                if described := [(c.before, c.document) for c in changes if c.before and c.passages is None]:
                    with self._store.view() as view:
                        save_labels(view, writer, self._rules, described)
                for document, _, passages, _ in changes:
                    if passages is not None:
                        writer.replace(document, passages)
                writer.save_rules(rule for change in changes for rule in change.settlement.rules)
                writer.delete_imprints(old for change in changes for old in change.settlement.outdated)
                writer.save_imprints(new for change in changes for new in change.settlement.imprints)
                writer.save_folders(folders_around(self._rules, (change.document for change in changes)))
        self._batch = _Batch()


def _weight(size: int) -> int:
    """For the progress bar, where a document of unknown size must count for something."""
    return max(size, 1000)


def _is_made_alike(one: StoredDocument, other: StoredDocument) -> bool:
    return (one.digest, one.reader, one.recipe) == (other.digest, other.reader, other.recipe)


def _from_twin(store: Store, document: StoredDocument, twins: list[StoredDocument]) -> Future[Prepared] | None:
    for twin in twins:
        if not twin.problem and _is_made_alike(twin, document):
            with store.view() as view:
                if view.document(twin.name) == twin:  # This sync, or another writer, may have changed it.
                    passages = stored_passages(view, twin.name)
                    return finished(Prepared(passages, twin.title, twin.language, twin.content_metadata))
    return None
