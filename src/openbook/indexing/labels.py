"""What a document is labelled with: the metadata that filters see, and the locks that callers must open."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath

from openbook.records import Metadata, Rule
from openbook.sources.folder import is_within
from openbook.store import SourceRecord, StoredDocument
from openbook.store.globs import glob_matches
from openbook.store.protocol import Locks


def is_glob(path: str) -> bool:
    return "*" in path


def glob_covers(glob: str, name: str) -> bool:
    """In any case, so that a rule on *.pdf does not leave SCAN.PDF open."""
    return glob_matches(glob, name) or glob_matches(glob.lower(), name.lower())


class Labeller:
    def __init__(self, sources: Iterable[SourceRecord], rules: Iterable[Rule]) -> None:
        self._sources = {source.location: source for source in sorted(sources, key=lambda s: len(s.location))}
        self._rules: dict[str, list[Rule]] = defaultdict(list)
        self._globs: list[str] = []
        self.groups: set[tuple[str, ...]] = set()
        """The principals of each rule."""
        for rule in rules:
            self.add(rule)

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def add(self, rule: Rule) -> None:
        if is_glob(rule.path) and not rule.inherited and rule.path not in self._globs:
            self._globs.append(rule.path)
        self._rules[rule.path].append(rule)
        self.groups.add(rule.principals)

    def inherited_by(self, name: str) -> list[Rule]:
        return [rule for rule in self._rules.get(name, ()) if rule.inherited]

    def locks(self, name: str, source: str | None, allow: tuple[str, ...] | None = None) -> Locks:
        """Every rule that covers a document must be met, so where rules overlap the stricter wins."""
        paths = (
            [source, *_places(name), *(glob for glob in self._globs if glob_covers(glob, name))] if self._rules else []
        )
        groups = {rule.principals for path in paths for rule in self._rules.get(path or "", ())}
        return tuple(sorted(groups if allow is None else groups | {allow}))

    def labelled(self, document: StoredDocument) -> StoredDocument:
        locks = self.locks(document.name, document.source, document.allow)
        return replace(document, metadata=self._metadata(document), locks=locks)

    def _metadata(self, document: StoredDocument) -> Metadata:
        """What a person said outranks what the document says, which outranks what was observed of it."""
        source = self._sources.get(document.source or "")
        observed = {"title": document.title, "language": document.language}
        if source and source.is_local:
            file = PurePath(document.name)
            observed |= {"name": file.name, "extension": file.suffix.removeprefix(".").lower()}
            covering = (
                s.metadata for s in self._sources.values() if s.is_local and is_within(document.name, s.location)
            )
            layers = [observed, document.given_metadata, document.content_metadata, *covering]
        else:
            layers = [observed, document.content_metadata, source.metadata if source else {}, document.given_metadata]
        return {key: value for layer in layers for key, value in layer.items() if value != "" and key != "path"}


def _places(name: str) -> Iterator[str]:
    """The name, and each folder above it."""
    yield name
    for separator in re.finditer(r"[/\\]", name):
        yield name[: separator.start()]
        yield name[: separator.end()]
