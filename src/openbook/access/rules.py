"""Which rules cover a name, and the locks that they put on it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from openbook.records import Rule
from openbook.store.globs import glob_matches
from openbook.store.protocol import Group, Locks

# Two groups that no caller can be in, since a principal is printable. As locks, they follow a file like any other.
EXCLUDED: Group = ("\x01excluded",)
"""The document's text is kept out of the index."""
HELD: Group = ("\x01held",)
"""openbook is unsure who may read the document, so only the owner may."""

_IN_PATH, _IN_ADDRESS = re.compile(r"(?s).*[/\\]"), re.compile(r"(?s).*[/\\#?]")


def is_glob(path: str) -> bool:
    return "*" in path


def glob_covers(glob: str, name: str) -> bool:
    """In any case, so that a rule on *.pdf does not leave SCAN.PDF open."""
    return glob_matches(glob, name) or glob_matches(glob.lower(), name.lower())


def places_of(name: str) -> tuple[str, ...]:
    """The name, and each folder above it. An address also lies under what precedes its ? or #."""
    last = (_IN_ADDRESS if "://" in name else _IN_PATH).match(name)
    return (name, *_places_above(last[0])) if last else (name,)


@lru_cache(10_000)
def _places_above(start: str) -> tuple[str, ...]:
    separators = "/\\#?" if "://" in start else "/\\"
    return tuple(start[: at + end] for at, letter in enumerate(start) if letter in separators for end in (0, 1))


def lies_under(name: str, path: str) -> bool:
    return name.startswith(path) and path in places_of(name)


def lacking(locks: Locks, wanted: Locks) -> Locks:
    """The wanted groups that some caller who opens these locks is not in."""
    return tuple(
        group
        for group in wanted
        if group not in locks and (group == EXCLUDED or not any(set(own) <= set(group) for own in locks))
    )


class Rules:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_path: dict[str, list[Rule]] = defaultdict(list)
        self.globs: list[Rule] = []
        self.add(rules)

    def __iter__(self) -> Iterator[Rule]:
        return (rule for rules in self._by_path.values() for rule in rules)

    def __bool__(self) -> bool:
        return bool(self._by_path)

    def add(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self._by_path[rule.path].append(rule)
            if is_glob(rule.path) and not rule.is_exact:
                self.globs.append(rule)

    def remove(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self._by_path[rule.path].remove(rule)
            if not self._by_path[rule.path]:
                del self._by_path[rule.path]
            if rule in self.globs:
                self.globs.remove(rule)

    def at(self, path: str) -> list[Rule]:
        return self._by_path.get(path, [])

    def covering(self, name: str, source: str | None = None) -> list[Rule]:
        if not self._by_path:
            return []
        found = [rule for path in (source, *places_of(name)) if path in self._by_path for rule in self._by_path[path]]
        matching = (rule for rule in self.globs if glob_covers(rule.path, name))
        return [*(rule for rule in found if rule.path == name or not rule.is_exact), *matching]

    def locks(self, name: str, source: str | None = None) -> Locks:
        """Every rule that covers a document must be met, so where rules overlap the stricter wins."""
        return tuple(sorted({rule.principals for rule in self.covering(name, source)}))

    def inherit(self, path: str, source: str | None, locks: Locks, origin: str, *, is_exact: bool = True) -> list[Rule]:
        """Adds a rule for each of these locks that the path lacks, and returns those."""
        doubt = next((rule.origin for rule in self.at(origin) if rule.principals == HELD), origin)
        needed = lacking(self.locks(path, source), locks)
        new = [Rule(path, group, True, doubt if group == HELD else origin, is_exact) for group in needed]
        self.add(new)
        return new
