"""Carries out a plan: reads what changed, and commits it in batches."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from openbook.errors import ReadError
from openbook.indexing.labels import Labeller
from openbook.indexing.lineage import Lineage
from openbook.indexing.planning import Job, Plan
from openbook.indexing.preparing import Prepared, Preparer
from openbook.indexing.workers import Pool, Readers, finished
from openbook.readers.formats import reader_name
from openbook.records import Move, Passage, Progress, Report, Rule
from openbook.sources.folder import FolderSource, check_size, digest_of, read_file
from openbook.store import Store, StoredDocument, View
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
    is_file: bool
    prepared: Future[Prepared] | None = None
    """None if its passages stay as they are."""


@dataclass
class _Batch:
    documents: list[tuple[StoredDocument, list[Passage] | None]] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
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
        self._lineage = Lineage(plan.vanished)
        self._batch = _Batch()
        self._added: list[str] = []
        self._updated: list[str] = []
        self._restricted: list[str] = []
        self._renamed: list[Move] = []
        self._copied: list[Move] = []
        self._unchanged = plan.unchanged

    def run(self, readers: Readers) -> Report:
        # Restricted files go first, so that a copy which arrives in the same sync finds its original.
        jobs = sorted(
            self._plan.jobs, key=lambda j: (not self._labeller.locks(j.entry.name, j.source.location), j.entry.name)
        )
        total, done = sum(_weight(job.entry.size) for job in jobs), 0
        if jobs:
            self._progress(Progress("reading", 0, total))
            with closing(readers(self._preparer, total)) as pool:
                for job, task in self._started(jobs, pool):
                    if task:
                        self._finish(task)
                    done += _weight(job.entry.size)
                    self._progress(Progress("reading", done, total))
            self._commit()
        # Removals come last: until then a renamed file can take its passages from its former self.
        if self._plan.vanished:
            with self._store.write() as writer:
                writer.delete(self._plan.vanished)
                writer.delete_rules(rule for name in self._plan.vanished for rule in self._labeller.inherited_by(name))
        moved = {move.old for move in self._renamed}
        return Report(
            added=tuple(sorted(self._added)),
            updated=tuple(sorted(self._updated)),
            removed=tuple(name for name in self._plan.vanished if name not in moved),
            renamed=tuple(self._renamed),
            copied=tuple(self._copied),
            restricted=tuple(self._restricted),
            unchanged=self._unchanged,
        )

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
        with self._store.view() as view:
            before = view.document(entry.name)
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
                problem = (
                    f"cannot be read: {str(error.strerror or error).lower()}"
                    if isinstance(error, OSError)
                    else str(error)
                )
                # Without a version it is tried again at every sync.
                failed = replace(document, version=None, given_metadata=given)
                return _Task(failed, before, 0, is_file, finished(Prepared(problem=problem)))
            name = entry.name + entry.suffix
            document = replace(
                document, version=version, digest=digest_of(data), reader=reader_name(name, data), given_metadata=given
            )
            if before and _is_made_alike(before, document) and entry.name not in self._retry:
                changes = {key: getattr(document, key) for key in ("source", "version", "given_metadata", "allow")}
                return _Task(replace(before, **changes), before, 0, is_file)
            key = (document.digest, document.reader)
            if key not in in_flight:
                in_flight[key] = _from_twin(view, document) or pool.submit(name, data)
            return _Task(document, before, len(data), is_file, in_flight[key])

    def _finish(self, task: _Task) -> None:
        document, before = task.document, task.before
        passages = None
        if task.prepared:
            prepared = task.prepared.result()
            document, passages = filled(document, prepared), prepared.passages
        if before and before.digest == document.digest:
            self._unchanged += 1
        else:
            self._trace_origin(document, task, passages or [])
        document = self._labeller.labelled(document)
        self._lineage.note(document, before)
        if document != before:
            self._batch.documents.append((document, passages))
            self._batch.passages += len(passages or ()) + 1
        is_due = self._batch.passages >= _BATCH_PASSAGES or time.monotonic() - self._batch.started > _BATCH_SECONDS
        if is_due or self._store.is_shared:  # There, a longer transaction would hold up the other writers.
            self._commit()

    def _trace_origin(self, document: StoredDocument, task: _Task, passages: list[Passage]) -> None:
        is_new_source = document.source in self._new_sources
        twins, former = [], None
        if task.is_file and task.size:
            with self._store.view() as view:
                twins = self._lineage.twins(view, document, task.before)
                former = self._lineage.former_name(document, twins) if not task.before else None
                if self._labeller.has_rules:
                    origins = [former] if former else twins
                    locks = self._lineage.inherited_locks(
                        view, document, passages, origins, is_new_source=is_new_source
                    )
                    self._restrict(document, set(locks))
        if task.before:
            self._updated.append(document.name)
        elif former:
            self._renamed.append(Move(former.name, document.name))
        elif twins and not is_new_source:
            self._copied.append(Move(twins[0].name, document.name))
        elif passages:
            self._added.append(document.name)

    def _restrict(self, document: StoredDocument, locks: set[tuple[str, ...]]) -> None:
        locks &= self._labeller.groups  # A rule that has been lifted since must not come back.
        missing = sorted(locks.difference(self._labeller.locks(document.name, document.source)))
        for principals in missing:
            self._batch.rules.append(rule := Rule(document.name, principals, inherited=True))
            self._labeller.add(rule)
        if missing:
            self._restricted.append(document.name)

    def _commit(self) -> None:
        if self._batch.documents:
            with self._store.write() as writer:
                writer.save_rules(self._batch.rules)
                for document, passages in self._batch.documents:
                    if passages is None:
                        writer.describe(document)
                    else:
                        writer.replace(document, passages)
        self._batch = _Batch()


def _weight(size: int) -> int:
    """For the progress bar, where a document of unknown size must count for something."""
    return max(size, 1000)


def _is_made_alike(one: StoredDocument, other: StoredDocument) -> bool:
    return (one.digest, one.reader, one.recipe) == (other.digest, other.reader, other.recipe)


def _from_twin(view: View, document: StoredDocument) -> Future[Prepared] | None:
    for twin in view.documents(digest=document.digest):
        if twin.source and not twin.problem and _is_made_alike(twin, document):
            passages = [stored.passage for stored in view.passages_of(twin.name)]
            return finished(Prepared(passages, twin.title, twin.language, twin.content_metadata))
    return None
