"""Adds and removes sources, and brings the index up to date with them."""

import logging
import os
import socket
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from openbook.access.imprints import fill_in, remember_folders
from openbook.access.inheritance import Inheritance
from openbook.access.rules import EXCLUDED, Rules
from openbook.errors import NotFoundError, SourceOfflineError
from openbook.indexing.access import labeller_of, lift_exclusions, relabel, set_rule
from openbook.indexing.applying import Applier
from openbook.indexing.labels import Labeller
from openbook.indexing.planning import Job, Plan, make_plan
from openbook.indexing.preparing import Preparer
from openbook.indexing.putting import cut_again
from openbook.indexing.troubles import held_documents, troubles
from openbook.indexing.turns import WAIT, text_turn, use_embedder
from openbook.indexing.workers import Readers
from openbook.paths import shell_word
from openbook.readers.formats import has_ocr
from openbook.records import Problem, Progress, Report, Rule
from openbook.sources import Entry, Source
from openbook.sources.folder import FolderSource, is_unchanged, is_within
from openbook.store import SourceRecord, Store, StoredDocument

log = logging.getLogger("openbook")
Chosen = Callable[[SourceRecord], bool]


class Indexer:
    def __init__(
        self,
        store: Store,
        preparer: Preparer,
        revive: Callable[[SourceRecord], Source | None],
        progress: Callable[[Progress], None],
        readers: Readers,
        note_file: Callable[[StoredDocument], None],
    ) -> None:
        """`revive` gives the source that a record stands for, or None if this process cannot.

        `note_file` is told of each local file that is read.
        """
        self._store, self._preparer, self._revive, self._progress = store, preparer, revive, progress
        self._readers, self._note_file = readers, note_file

    def add(self, added: Sequence[SourceRecord], allow: tuple[str, ...] | None) -> Report:
        _ = self._preparer.recipe  # A model that cannot be had must fail before anything is written.
        named = {new.location for new in added}
        with self._store.view() as view:
            # One file that is named by itself is wanted back. Several may come from a glob that the shell expanded.
            is_named_outright = len(added) == 1 and added[0].is_local and Path(added[0].location).is_file()
            is_excluded = is_named_outright and any(r.principals == EXCLUDED and r.path in named for r in view.rules())
        if is_excluded:
            log.warning("%s was excluded. Since you named it, it is read again.", added[0].location)
        relabels = allow is not None or is_excluded or any(new.metadata for new in added)
        with (
            text_turn(self._store, None if relabels else named),
            self._store.view() as view,
            self._store.write() as writer,
        ):
            before, rules_before = {known.location: known for known in view.sources()}, view.rules()
            sources, rules = dict(before), Rules(rules_before)
            lift_exclusions(view, writer, rules, [rule for rule in rules_before if is_excluded and rule.path in named])
            for new in added:
                sources[new.location] = _renewed(sources.get(new.location, new), new)
                writer.save_source(sources[new.location])
                if allow is not None:
                    set_rule(view, writer, rules, new.location, allow, reset=False)
            if relabels:
                relabel(view, writer, Labeller(sources.values(), rules))
        report = self.sync(_overlapping(added, sources.values()), retry=True, reported=added)
        new_or_remote = {new.location for new in added if not (new.is_local and new.location in before)}
        if failed := [found for found in report.offline if found.document in new_or_remote]:
            self._take_back({found.document for found in failed}, before, rules_before)
            raise SourceOfflineError(f"Cannot add {failed[0].document}: {failed[0].reason}.")
        return report

    def _take_back(self, failed: set[str], sources: Mapping[str, SourceRecord], rules: list[Rule]) -> None:
        """A mistyped address or query must neither stay in the index nor replace one that worked."""
        with text_turn(self._store), self._store.view() as view, self._store.write() as writer:
            now = Rules(view.rules())
            for location in failed:
                if location in sources:
                    writer.save_source(sources[location])
                else:
                    writer.delete_source(location)
                former = [rule for rule in rules if rule.path == location]
                own = next((r.principals for r in former if not r.inherited and r.principals != EXCLUDED), None)
                set_rule(view, writer, now, location, own, reset=False)
                now.add(former)
                writer.save_rules(former)
            records = (sources.get(s.location, s) if s.location in failed else s for s in view.sources())
            relabel(view, writer, Labeller(records, now))

    def sync(self, chosen: Chosen, *, retry: bool, wait: float = WAIT, reported: Sequence[SourceRecord] = ()) -> Report:
        """With `retry`, documents that could not be read at all are tried again even if they are unchanged."""
        with self._store.view() as view:
            locations = {source.location for source in view.sources() if chosen(source)}
            if view.rules():  # What is new in one folder may be a copy of what is new in a restricted one.
                locations |= {source.location for source in view.sources() if source.is_here}
        with text_turn(self._store, locations, wait):
            report, outdated = self._sync(lambda source: source.location in locations, retry=retry, reported=reported)
        for name in outdated:
            cut_again(self._store, self._preparer, name)
        return report

    def reread(self, names: Collection[str], wait: float) -> None:
        """Bring these files up to date. One that is gone is left for a sync, which can tell a rename."""
        with self._store.view() as view:
            sources = {d.name: d.source for d in filter(None, map(view.document, names)) if d.source}
            has_rules = bool(view.rules())
        if has_rules:  # An edit may be a paste from a restricted file, and only a scan finds what is new in those.
            if any(map(os.path.lexists, sources)):
                self.sync(lambda source: source.is_here, retry=False, wait=wait)
            return
        with text_turn(self._store, set(sources.values()), wait):
            with self._store.view() as view:
                labeller, documents = labeller_of(view), filter(None, map(view.document, names))
                folders = ((FolderSource(d.source), d.name) for d in documents if d.source)
                jobs = [Job(folder, Entry(name)) for folder, name in folders if folder.holds(name)]
            Applier(self._store, self._preparer, labeller, Plan(jobs), set(), set(), lambda _: None).run(
                self._readers, self._note_file
            )

    def scan_only(self) -> list[str]:
        """The local files that a sync would read."""
        with self._store.view() as view:
            here = [(source, FolderSource(source.location)) for source in view.sources() if source.is_here]
            plan = make_plan(here, view.inventory(), "", set(), lambda _: set())
            stored = {document.name: document for document in view.documents()}
        names = (job.entry.name for job in plan.jobs)
        return sorted(n for n in names if n not in stored or not is_unchanged(n, stored[n].version, stored[n].digest))

    def remove(self, location: str) -> Report:
        """Its rules and exclusions stay, so that adding it again, or a folder above it, widens nothing."""
        with text_turn(self._store, tidy_thoroughly=True):
            fill_in(self._store)
            with self._store.view() as view:
                others = {source.location: source for source in view.sources()}
                if not (removed := others.pop(location, None)):
                    raise _not_a_source(location, others.values())
                own, rules = [d for d in view.documents() if d.source == location], Rules(view.rules())
                outer = [
                    s for s in others.values() if s.is_local and removed.is_local and is_within(location, s.location)
                ]
                heir = max((source.location for source in outer), key=len, default=None)
                names = [document.name for document in own]
                traces = [] if heir else Inheritance(self._store, rules).traces_of(names)
                with self._store.write() as writer:
                    writer.delete_source(location)
                    labeller = Labeller(others.values(), rules)
                    if heir:
                        relabel(view, writer, labeller)
                        for document in own:
                            writer.describe(labeller.labelled(replace(document, source=heir)))
                    else:
                        writer.delete(names)
                        writer.save_imprints(traces)
        if heir:
            return self.sync(_overlapping([others[heir]], others.values()), retry=False, reported=[removed])
        return Report(removed=tuple(names))

    def _sync(self, chosen: Chosen, *, retry: bool, reported: Sequence[SourceRecord]) -> tuple[Report, list[str]]:
        """Also the `put` documents that were made under another recipe."""
        use_embedder(self._store, self._preparer.embedder)
        fill_in(self._store)
        recipe = self._preparer.recipe
        with self._store.view() as view:
            before = {source.location: source for source in view.sources()}
            inventory, labeller = view.inventory([s.location for s in before.values() if chosen(s)]), labeller_of(view)
            outdated = view.put_under_other_recipes(recipe)
            again = {d.name for d in view.documents(troubled=True) if retry and _is_worth_retrying(d)}
        revived = [(record, self._revive(record)) for record in before.values() if chosen(record)]
        reached = [(record, source) for record, source in revived if source]
        plan = make_plan(reached, inventory, recipe, again, self._put_among)
        new_sources = {location for location, source in before.items() if source.synced is None}
        report = Applier(self._store, self._preparer, labeller, plan, new_sources, again, self._progress).run(
            self._readers, self._note_file
        )
        remember_folders(self._store, labeller.rules)
        # A folder is checked at every question, and saving the time of that would make each one a write.
        is_timed = self._store.is_shared and (retry or report.has_changes)
        self._save_sources(plan.sources, before, {record.location: source for record, source in revived}, is_timed)
        report = self._with_troubles(report, plan.sources, reported)
        away = (Problem(s.location, _elsewhere(s)) for s, _ in revived if s.is_local and not s.is_here)
        return replace(report, offline=(*report.offline, *away)), outdated

    def _put_among(self, names: set[str]) -> set[str]:
        with self._store.view() as view:
            return view.put_among(names)

    def _save_sources(
        self,
        scanned: list[SourceRecord],
        before: Mapping[str, SourceRecord],
        sources: Mapping[str, Source | None],
        is_timed: bool,
    ) -> None:
        changed = []
        for record in scanned:
            old = before[record.location]
            if record.is_local and old.synced and not is_timed:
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
            (problems, skipped), held = troubles(view, scanned), held_documents(view.rules())
        if reported and all(source.is_local for source in reported):  # Not the folders around them.
            problems, skipped = (
                tuple(found for found in listed if any(is_within(found.document, s.location) for s in reported))
                for listed in (problems, skipped)
            )
        offline = tuple(Problem(source.location, source.offline) for source in scanned if source.offline)
        return replace(report, problems=problems, skipped=skipped, offline=offline, held=held)


def _renewed(old: SourceRecord, new: SourceRecord) -> SourceRecord:
    """To add a source again keeps what is left out, and makes it this machine's."""
    kept = replace(old, metadata={**old.metadata, **new.metadata}, interval=new.interval or old.interval)
    return replace(kept, options=new.options, host=new.host, is_elsewhere=False)


def _elsewhere(source: SourceRecord) -> str:
    if source.host == socket.gethostname():
        return "it is missing here, so it is answered from the index; `remove` drops it"
    return f"it belongs to {source.host}; to sync it from this machine, add it again"


def _is_worth_retrying(document: StoredDocument) -> bool:
    if "openbook[ocr]" in (document.problem or ""):
        return has_ocr()
    return not document.passages and not document.is_skipped


def _overlapping(named: Sequence[SourceRecord], sources: Iterable[SourceRecord]) -> Chosen:
    """A folder is scanned together with all that are inside it, or it would take their files for its own."""
    near = [source for source in sources if any(_overlap(source, other) for other in named)]
    return lambda source: any(_overlap(source, other) for other in near)


def _overlap(one: SourceRecord, other: SourceRecord) -> bool:
    if one.is_local and other.is_local:
        return is_within(one.location, other.location) or is_within(other.location, one.location)
    return one.location == other.location


def _not_a_source(location: str, sources: Collection[SourceRecord]) -> NotFoundError:
    if outer := next((source for source in sources if source.is_local and is_within(location, source.location)), None):
        return NotFoundError(
            f"{location} is not a source, but a part of {outer.location}. "
            f"To take its text out, run: openbook exclude {shell_word(location)}"
        )
    return NotFoundError(f"{location} is not a source of this index. `openbook status` lists the sources.")
