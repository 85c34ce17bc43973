"""Every way to change an index's text: sources, `put` documents and access rules."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from openbook.errors import NotFoundError, SourceOfflineError, UsageError
from openbook.indexing.applying import Applier, filled
from openbook.indexing.labels import Labeller
from openbook.indexing.planning import Job, Plan, make_plan
from openbook.indexing.preparing import Preparer
from openbook.indexing.workers import ReadingPool
from openbook.readers.formats import has_ocr
from openbook.records import Metadata, Problem, Progress, Report, Rule
from openbook.sources import Entry, Source
from openbook.sources.folder import FolderSource, digest_of, is_within
from openbook.store import SourceRecord, Store, StoredDocument, View, Writer
from openbook.store.protocol import EmbedderRecord

WAIT = 600  # Seconds that a writer waits for its turn.
Principals = tuple[str, ...]
Chosen = Callable[[SourceRecord], bool]


class Indexer:
    def __init__(
        self,
        store: Store,
        preparer: Preparer,
        revive: Callable[[SourceRecord], Source | None],
        progress: Callable[[Progress], None],
    ) -> None:
        """`revive` gives the source that a record stands for, or None if this process cannot."""
        self._store, self._preparer, self._revive, self._progress = store, preparer, revive, progress

    def add(self, added: Sequence[SourceRecord], allow: Principals | None) -> Report:
        self._embedder()  # A model that cannot be had must fail before anything is written.
        with self._turn():
            with self._store.view() as view, self._store.write() as writer:
                before, rules = {known.location: known for known in view.sources()}, view.rules()
                sources, rules_before = dict(before), rules
                for new in added:
                    old = sources.get(new.location, new)
                    metadata, interval = {**old.metadata, **new.metadata}, new.interval or old.interval
                    excluded = tuple(name for name in old.excluded if name != new.location)
                    sources[new.location] = replace(
                        old, options=new.options, metadata=metadata, interval=interval, excluded=excluded
                    )
                    writer.save_source(sources[new.location])
                    if allow is not None:
                        rules = _set_rule(writer, rules, new.location, allow)
                if allow is not None or any(new.metadata for new in added):
                    _relabel(view, writer, Labeller(sources.values(), rules))
            report = self._sync(_overlapping(added, sources.values()), retry=True, reported=added)
            new_or_remote = {new.location for new in added if not (new.is_local and new.location in before)}
            if failed := [found for found in report.offline if found.document in new_or_remote]:
                self._take_back({found.document for found in failed}, before, rules_before)
                raise SourceOfflineError(f"Cannot add {failed[0].document}: {failed[0].reason}.")
            return report

    def _take_back(self, failed: set[str], sources: Mapping[str, SourceRecord], rules: list[Rule]) -> None:
        """A mistyped address or query must neither stay in the index nor replace one that worked."""
        with self._store.view() as view, self._store.write() as writer:
            for location in failed:
                if location in sources:
                    writer.save_source(sources[location])
                else:
                    writer.delete_source(location)
            writer.delete_rules(rule for rule in view.rules() if rule.path in failed)
            writer.save_rules(restored := [rule for rule in rules if rule.path in failed])
            others = [rule for rule in view.rules() if rule.path not in failed]
            records = (sources.get(s.location, s) if s.location in failed else s for s in view.sources())
            _relabel(view, writer, Labeller(records, others + restored))

    def sync(self, chosen: Chosen, *, retry: bool, wait: float = WAIT) -> Report:
        """With `retry`, documents that could not be read at all are tried again even if they are unchanged."""
        with self._turn(wait):
            return self._sync(chosen, retry=retry)

    def reread(self, names: Collection[str], wait: float) -> None:
        """Bring just these files up to date. One that is gone is left for a sync, which can tell a rename."""
        with self._turn(wait):
            with self._store.view() as view:
                labeller = _labeller(view)
                documents = filter(None, map(view.document, names))
                folders = ((FolderSource(d.source), d.name) for d in documents if d.source)
                jobs = [Job(folder, Entry(name)) for folder, name in folders if folder.holds(name)]
            Applier(self._store, self._preparer, labeller, Plan(jobs), set(), set(), lambda _: None).run()

    def remove(self, location: str) -> Report:
        """Its access rules stay, so that adding it again, or a folder above it, widens nothing."""
        with self._turn(tidy_thoroughly=True):
            with self._store.view() as view:
                others = {source.location: source for source in view.sources()}
                if not (removed := others.pop(location, None)):
                    raise _not_a_source(location, others.values())
                own = [document for document in view.documents() if document.source == location]
                outer = [
                    s for s in others.values() if s.is_local and removed.is_local and is_within(location, s.location)
                ]
                heir = max((source.location for source in outer), key=len, default=None)
                with self._store.write() as writer:
                    writer.delete_source(location)
                    if heir:
                        labeller = Labeller(others.values(), view.rules())
                        _relabel(view, writer, labeller)
                        for document in own:
                            writer.describe(labeller.labelled(replace(document, source=heir)))
                    else:
                        writer.delete([document.name for document in own])
            if heir:
                return self._sync(_overlapping([others[heir]], others.values()), retry=False, reported=[removed])
            return Report(removed=tuple(document.name for document in own))

    def put(
        self, name: str, text: str | bytes, title: str | None, metadata: Metadata | None, allow: Principals | None
    ) -> Report:
        with self._turn():
            self._use_embedder()
            with self._store.view() as view:
                before, labeller = view.document(name), _labeller(view)
            if before and before.source:
                raise UsageError(f"{name} is a document of the source {before.source}. Choose another id.")
            given = dict(before.given_metadata if before and metadata is None else metadata or {})
            digest = digest_of(text.encode() if isinstance(text, str) else text)
            if "modified" not in (metadata or {}):
                same = before.given_metadata.get("modified") if before and before.digest == digest else None
                given["modified"] = same or datetime.now(UTC).isoformat(timespec="seconds")
            if title := title or (str(before.given_metadata.get("title", "")) if before else ""):
                given["title"] = title
            allow = before.allow if before and allow is None else allow
            document = StoredDocument(name, None, digest=digest, given_metadata=given, allow=allow)
            document = self._put(document, text, labeller, before)
        is_same = document == before
        return Report(
            added=() if before else (name,),
            updated=(name,) if before and not is_same else (),
            unchanged=int(is_same),
            problems=(Problem(name, document.problem),) if document.problem else (),
        )

    def delete(self, name: str) -> Report:
        with self._turn():
            with self._store.view() as view:
                document = view.document(name)
            if not document:
                raise NotFoundError(f"There is no document with the id {name}.")
            if document.source:
                raise UsageError(
                    f"{name} comes from the source {document.source}, and the next sync would bring it back."
                )
            with self._store.write() as writer:
                writer.delete([name])
        return Report(removed=(name,))

    def exclude(self, name: str) -> Report:
        with self._turn(), self._store.view() as view, self._store.write() as writer:
            document = view.document(name)
            for source in view.sources():
                if (document and source.location == document.source) or (
                    source.is_local and is_within(name, source.location)
                ):
                    writer.save_source(replace(source, excluded=(*source.excluded, name)))
            writer.delete([name])
        return Report(removed=(name,))

    def allow(self, path: str, principals: Principals | None, *, reset: bool) -> None:
        with self._turn(), self._store.view() as view, self._store.write() as writer:
            rules = view.rules()
            if reset:
                writer.delete_rules(rule for rule in rules if is_within(rule.path, path))
                rules = [rule for rule in rules if not is_within(rule.path, path)]
            if (document := view.document(path)) and not document.source:
                writer.describe(Labeller(view.sources(), rules).labelled(replace(document, allow=principals)))
            else:
                _relabel(view, writer, Labeller(view.sources(), _set_rule(writer, rules, path, principals)))

    @contextmanager
    def _turn(self, wait: float = WAIT, *, tidy_thoroughly: bool = False) -> Iterator[None]:
        with self._store.turn("text", wait):
            yield
            self._store.tidy(thoroughly=tidy_thoroughly)

    def _embedder(self) -> EmbedderRecord:
        return EmbedderRecord(self._preparer.embedder.name, self._preparer.embedder.identity)

    def _use_embedder(self) -> None:
        with self._store.view() as view:
            is_in_use = view.embedder() == self._embedder()
        if not is_in_use:
            with self._store.write() as writer:
                writer.use_embedder(self._embedder())

    def _put(
        self, document: StoredDocument, text: str | bytes, labeller: Labeller, before: StoredDocument | None
    ) -> StoredDocument:
        if isinstance(text, str):
            prepared = self._preparer.prepare("text.md", text.encode(), str(document.given_metadata.get("title", "")))
        else:
            with closing(ReadingPool(self._preparer, len(text))) as pool:
                prepared = pool.submit(document.name, text).result()
        document = labeller.labelled(filled(replace(document, recipe=self._preparer.recipe), prepared))
        if document != before:
            with self._store.write() as writer:
                writer.replace(document, prepared.passages, text)
        return document

    def _sync(self, chosen: Chosen, *, retry: bool, reported: Sequence[SourceRecord] = ()) -> Report:
        self._use_embedder()
        recipe = self._preparer.recipe
        with self._store.view() as view:
            before = {source.location: source for source in view.sources()}
            inventory, labeller = view.inventory(), _labeller(view)
            again = {d.name for d in view.documents(troubled=True) if retry and _is_worth_retrying(d)}
        revived = [(record, self._revive(record)) for record in before.values() if chosen(record)]
        plan = make_plan([(record, source) for record, source in revived if source], inventory, recipe, again)
        new_sources = {location for location, source in before.items() if source.synced is None}
        report = Applier(self._store, self._preparer, labeller, plan, new_sources, again, self._progress).run()
        self._save_sources(plan.sources, before, {record.location: source for record, source in revived})
        for name in [name for name, known in inventory.items() if known.source is None and known.recipe != recipe]:
            with self._store.view() as view:
                document, text = view.document(name), view.original(name)
            if document and text is not None:
                self._put(document, text, labeller, document)
        return self._with_troubles(report, plan.sources, reported)

    def _save_sources(
        self, scanned: list[SourceRecord], before: Mapping[str, SourceRecord], sources: Mapping[str, Source | None]
    ) -> None:
        changed = []
        for record in scanned:
            old = before[record.location]
            # A folder is checked at every question, and saving the time of that would make each one a write.
            if record.is_local and old.synced:
                record = replace(record, synced=old.synced)
            elif not record.is_local:  # A built-in source keeps what it has learnt, such as ETags, in its options.
                learnt = getattr(sources[record.location], "options", record.options) if record.options else {}
                record = replace(record, options=learnt, tried=time.time())
            if record != old:
                changed.append(record)
        if changed:
            with self._store.write() as writer:
                for record in changed:
                    writer.save_source(record)

    def _with_troubles(self, report: Report, scanned: list[SourceRecord], reported: Sequence[SourceRecord]) -> Report:
        with self._store.view() as view:
            problems, skipped = troubles(view, scanned)
        if reported and all(source.is_local for source in reported):  # Not the folders around them.
            problems, skipped = (
                tuple(found for found in listed if any(is_within(found.document, s.location) for s in reported))
                for listed in (problems, skipped)
            )
        offline = tuple(Problem(source.location, source.offline) for source in scanned if source.offline)
        return replace(report, problems=problems, skipped=skipped, offline=offline)


def troubles(
    view: View, sources: list[SourceRecord], *, with_put: bool = False
) -> tuple[tuple[Problem, ...], tuple[Problem, ...]]:
    """The problems of these sources, and what was skipped in them."""
    locations = {source.location for source in sources}
    troubled = [d for d in view.documents(troubled=True) if d.source in locations or (with_put and not d.source)]
    problems = {Problem(d.name, d.problem or "") for d in troubled if not d.is_skipped}
    problems.update(found for source in sources for found in source.problems)
    skipped = {Problem(d.name, d.problem or "") for d in troubled if d.is_skipped}
    skipped.update(found for source in sources for found in source.skipped if found.document not in locations)
    return tuple(sorted(problems, key=lambda found: found.document)), tuple(
        sorted(skipped, key=lambda found: found.document)
    )


def _is_worth_retrying(document: StoredDocument) -> bool:
    if "openbook[ocr]" in (document.problem or ""):
        return has_ocr()
    return not document.passages and not document.is_skipped


def _labeller(view: View) -> Labeller:
    return Labeller(view.sources(), view.rules())


def _overlapping(named: Sequence[SourceRecord], sources: Iterable[SourceRecord]) -> Chosen:
    """A folder is scanned together with all that are inside it, or it would take their files for its own."""
    near = [source for source in sources if any(_overlap(source, other) for other in named)]
    return lambda source: any(_overlap(source, other) for other in near)


def _overlap(one: SourceRecord, other: SourceRecord) -> bool:
    if one.is_local and other.is_local:
        return is_within(one.location, other.location) or is_within(other.location, one.location)
    return one.location == other.location


def _set_rule(writer: Writer, rules: list[Rule], path: str, principals: Principals | None) -> list[Rule]:
    new = [] if principals is None else [Rule(path, principals)]
    writer.delete_rules(rule for rule in rules if rule.path == path)
    writer.save_rules(new)
    return [rule for rule in rules if rule.path != path] + new


def _relabel(view: View, writer: Writer, labeller: Labeller) -> None:
    for document in view.documents():
        if (labelled := labeller.labelled(document)) != document:
            writer.describe(labelled)


def _not_a_source(location: str, sources: Collection[SourceRecord]) -> NotFoundError:
    if outer := next((source for source in sources if source.is_local and is_within(location, source.location)), None):
        return NotFoundError(
            f"{location} is not a source, but a part of {outer.location}. "
            "To leave it out, name it in an .openbookignore file there."
        )
    return NotFoundError(f"{location} is not a source of this index. `openbook status` lists the sources.")
