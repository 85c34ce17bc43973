"""What one sync does about access: each document takes along the rules of those that it came from."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from openbook.access.imprints import imprint_of, parent_of, place_of, stored_passages, succeeding
from openbook.access.moves import Carried, follow_moves
from openbook.access.origins import Origin, Origins
from openbook.access.phrases import Phrases, among, unpacked
from openbook.access.rules import EXCLUDED, HELD, Rules, lacking
from openbook.records import Passage, Rule
from openbook.sources.folder import digest_of, inode_of
from openbook.store import Store, StoredDocument
from openbook.store.protocol import Imprint, Known, Locks

_NO_BYTES = digest_of(b"")


class Settlement(NamedTuple):
    """What must be written together with a document."""

    rules: Sequence[Rule] = ()
    imprints: Sequence[Imprint] = ()
    outdated: Sequence[Imprint] = ()


class Inheritance:
    def __init__(self, store: Store, rules: Rules) -> None:
        """It adds to `rules`."""
        self._store, self._rules = store, rules
        self._earlier_selves: dict[str, Imprint] = {}
        self._missing: dict[object, list[Imprint]] = defaultdict(list)
        """The restricted documents that this sync has lost track of, by each clue."""
        self._first_seen: dict[str | None, str | None] = {}
        """The sources of the restricted documents that are new in this sync."""
        self._written: dict[str | None, str] = {}
        """The names of this sync's documents, by digest and by inode."""
        self.late_rules: list[Rule] = []
        """For documents that are written already."""

    @property
    def has_imprints(self) -> bool:
        return bool(self._imprints)

    @cached_property
    def _imprints(self) -> list[Imprint]:
        with self._store.view() as view:
            return view.imprints()

    @cached_property
    def _current(self) -> dict[str | None, Imprint]:
        return {imprint.name: imprint for imprint in self._imprints if imprint.name}

    @cached_property
    def _removed(self) -> dict[str, list[Imprint]]:
        """By place, and by digest."""
        removed: dict[str, list[Imprint]] = defaultdict(list)
        for imprint in (imprint for imprint in self._imprints if not imprint.name):
            removed[imprint.place].append(imprint)
            removed[imprint.digest].append(imprint)
        removed.pop("", None)
        return removed

    @cached_property
    def _origins(self) -> Origins:
        return Origins(self._store, self._rules, self._imprints)

    def follow_moves(
        self,
        changed: Mapping[str, Known],
        known: Mapping[str, Known],
        vanished: Collection[str],
        digest: Callable[[str], str],
    ) -> Carried:
        with self._store.view() as view:
            carried = follow_moves(view, self._rules, self._imprints, changed, known, vanished, digest)
        self._earlier_selves = carried.earlier_selves
        followed = {imprint.name for imprint in carried.earlier_selves.values()}
        for name in (name for name in vanished if name in self._current and name not in followed):
            for clue in _clues(name, self._current[name].ends[0]):
                self._missing[clue].append(self._current[name])
        return carried

    def settle(
        self,
        document: StoredDocument,
        before: StoredDocument | None,
        passages: Sequence[Passage],
        twins: Iterable[StoredDocument],
        *,
        may_wait: bool,
    ) -> Settlement | None:
        """None if it should be settled later: other new documents may yet show its doubtful part to be boilerplate."""
        if not self._rules and not self._imprints:
            return Settlement()
        name, own = document.name, self._rules.locks(document.name, document.source)
        self._written |= dict.fromkeys(filter(None, (document.digest, inode_of(document.version))), name)
        is_readable = any(twin.name != name and not lacking(own, twin.locks) for twin in twins)
        # A source that says who may read each of its documents has the last word.
        is_open_to_doubt = document.allow is None and not is_readable and _has_new_text(document, before)
        is_compared = is_open_to_doubt and self._origins.has_stricter_than(own)
        phrases = Phrases(passages if own or is_compared else ())
        origins = self._origins.with_same_bytes(document, own) if is_compared else []
        if origins is None:
            origins = self._origins.with_same_text(document, own, phrases)
            origins = origins or self._predecessors(document, before, own, phrases)
            if origins and may_wait and not before:
                self._origins.add_newcomer(document, phrases)
                return None
        rules = [rule for origin in origins for rule in self._inherit(document, before, own, origin)]
        locks = self._rules.locks(name, document.source) if rules else own
        earlier = self._earlier(document, locks)
        if not locks:
            return Settlement(imprints=[] if passages or not before else self.traces_of([name]), outdated=earlier)
        imprint = imprint_of(document, locks, phrases)
        self._origins.add(imprint)
        if not before and not origins and name not in self._earlier_selves:
            self._first_seen[name] = document.source
        return Settlement(rules, [succeeding(imprint, earlier)], earlier)

    def traces_of(self, leaving: Iterable[str]) -> list[Imprint]:
        """Public documents whose text is also in restricted ones are remembered, so that they are public on return."""
        if not self._origins.has_stricter_than(()):
            return []
        traces = []
        with self._store.view() as view:
            for document in filter(None, map(view.document, leaving)):
                has_moved = (
                    document.digest in self._written
                    or self._written.get(inode_of(document.version), document.name) != document.name
                )
                if not document.locks and not has_moved:
                    phrases = Phrases(stored_passages(view, document.name))
                    if self._origins.shares_text(phrases):
                        traces.append(imprint_of(document, (), phrases)._replace(name=None))
        return traces

    def _predecessors(
        self, document: StoredDocument, before: StoredDocument | None, own: Locks, phrases: Phrases
    ) -> list[Origin]:
        """A file that is saved anew is another file to its disk, and new figures leave few of a table's phrases."""
        if before or not len(phrases.in_order):
            return []
        clues = _clues(document.name, int(phrases.in_order[0]))
        for old in chain(self._removed.get(place_of(document.name), ()), *(self._missing.get(c, ()) for c in clues)):
            if lacking(own, old.locks) and among(phrases.in_order, unpacked(old.hashes)).any():
                return [Origin(old, (HELD,))]
        return []

    def _inherit(
        self, document: StoredDocument, before: StoredDocument | None, own: Locks, origin: Origin
    ) -> list[Rule]:
        name = origin.imprint.name
        if name and name in self._first_seen:  # Both are new, so either may be the copy.
            audience = tuple(group for group in own if group not in (EXCLUDED, HELD))
            self.late_rules += self._rules.inherit(name, self._first_seen[name], audience, document.name)
        # An edit is no reason to take a document out of the index.
        locks = tuple(HELD if group == EXCLUDED and before else group for group in origin.locks)
        return self._rules.inherit(document.name, document.source, locks, name or "")

    def _earlier(self, document: StoredDocument, locks: Locks) -> list[Imprint]:
        """The imprints that this document's own takes the place of."""
        keys = (place_of(document.name), document.digest) if self._removed else ()
        returned = (old for key in keys for old in self._removed.get(key, ()))
        found = (self._current.get(document.name), self._earlier_selves.get(document.name), *returned)
        fitting = (old for old in found if old and bool(old.locks) == bool(locks) and not lacking(locks, old.locks))
        return list({old.id: old for old in fitting}.values())


def _clues(name: str, first_phrase: int) -> tuple[object, ...]:
    """A move keeps a file's name, and a rename its folder and most likely its title."""
    return name.removeprefix(parent_of(name)), (parent_of(name), first_phrase)


def _has_new_text(document: StoredDocument, before: StoredDocument | None) -> bool:
    """Also where bytes that gave no text before are read at last, as a scan is."""
    if not before or before.digest != document.digest:
        return document.digest not in ("", _NO_BYTES)
    return bool(document.passages and not before.passages and not before.is_skipped)
