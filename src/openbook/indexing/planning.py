"""Compares what the sources hold with what the index holds."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from openbook.errors import SourceOfflineError
from openbook.records import Problem
from openbook.sources import Entry, Skipped, Source, Unreadable
from openbook.sources.folder import FolderSource, is_within
from openbook.store import SourceRecord
from openbook.store.protocol import Known

_MOST_LISTED = 1000


class Job(NamedTuple):
    source: Source
    entry: Entry


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    vanished: dict[str, Known] = field(default_factory=dict)
    known: Mapping[str, Known] = field(default_factory=dict)
    """What the index held of the scanned sources."""
    unchanged: int = 0
    sources: list[SourceRecord] = field(default_factory=list)
    """As they stand after the scan."""


def make_plan(
    sources: Iterable[tuple[SourceRecord, Source]],
    inventory: Mapping[str, Known],
    recipe: str,
    retry: set[str],
    put_among: Callable[[set[str]], set[str]],
) -> Plan:
    plan = Plan(known=inventory)
    listed: dict[str, tuple[Source, Entry]] = {}
    kept: list[str] = []
    # A file that two sources list belongs to the inner one.
    for record, source in sorted(sources, key=lambda pair: len(pair[0].location)):
        try:
            found = list(source.scan())
            if isinstance(source, FolderSource) and _looks_unmounted(source, found, inventory):
                raise SourceOfflineError("it is empty, like a drive that is not mounted")
        except SourceOfflineError as error:
            plan.sources.append(replace(record, offline=str(error)))
            continue
        entries = {item.name: (source, item) for item in found if isinstance(item, Entry)}
        # A text that was `put` may have no other copy, so it keeps its name.
        for name in put_among(entries.keys() - inventory.keys()):
            found.append(Unreadable(name, "has the same name as a document that came by put; delete that one"))
            del entries[name]
        listed |= entries
        others = sorted(item for item in found if not isinstance(item, Entry)) if len(entries) < len(found) else []
        kept += (item.name for item in others if isinstance(item, Unreadable) and item.may_pass)
        skipped, problems = (
            tuple(Problem(item.name, item.reason) for item in others if isinstance(item, kind))[:_MOST_LISTED]
            for kind in (Skipped, Unreadable)
        )
        plan.sources.append(replace(record, offline=None, skipped=skipped, problems=problems, synced=time.time()))

    for name, (source, entry) in listed.items():
        known = inventory.get(name)
        if entry.version is not None and known == (source.location, entry.version, recipe) and name not in retry:
            plan.unchanged += 1
        else:
            plan.jobs.append(Job(source, entry))
    online = {record.location for record in plan.sources if record.offline is None}
    staying = set(kept)
    plan.vanished = {
        name: inventory[name]
        for name in sorted(inventory.keys() - listed.keys() - staying)
        if inventory[name].source in online
    }
    return plan


def _looks_unmounted(
    source: FolderSource, found: list[Entry | Skipped | Unreadable], inventory: Mapping[str, Known]
) -> bool:
    if any(isinstance(item, Entry) for item in found) or not source.is_bare():
        return False
    return any(known.source and is_within(name, source.location) for name, known in inventory.items())
